import pytest
from e2b import TimeoutException
from e2b_code_interpreter import Sandbox


@pytest.fixture(scope="module")
def interpreter():
    with Sandbox.create() as created:
        yield created


def test_state_output_and_errors(interpreter):
    interpreter.run_code("x = 6")

    execution = interpreter.run_code("print('a', x); x * 7")

    assert (execution.logs.stdout, execution.text) == (["a 6\n"], "42")
    assert interpreter.run_code("1 / 0").error.name == "ZeroDivisionError"
    assert interpreter.run_code("6 * 7", language="js").text == "42"


def test_tables_and_plots(interpreter):
    [table] = interpreter.run_code("import pandas; pandas.DataFrame({'a': [1, 2]})").results
    [plot] = interpreter.run_code("import matplotlib.pyplot as p; p.plot([1, 2]); p.show()").results

    assert table.data == {"a": [1, 2]}
    assert "<table" in table.html
    assert plot.png.startswith("iVBOR")


def test_contexts(interpreter):
    context = interpreter.create_code_context(cwd="/tmp")
    interpreter.run_code("only_here = 1", context=context)

    assert interpreter.run_code("only_here").error.name == "NameError"
    assert interpreter.run_code("import os; os.getcwd()", context=context).text == "/tmp"
    interpreter.restart_code_context(context)
    assert interpreter.run_code("only_here", context=context).error.name == "NameError"


def test_leaving_interrupts_the_cell_and_keeps_its_variables(interpreter):
    with pytest.raises(TimeoutException):
        interpreter.run_code("import time; kept = 1; time.sleep(600)", timeout=1)

    assert interpreter.run_code("kept").text == "1"
