"""Cells, magics and saved variables. A Session replaces __main__, so each gets its own process."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import sandbox_runner

GUEST = Path(sandbox_runner.__file__).resolve().parents[1]
DRIVER = """
import json, sys
sys.path.insert(0, sys.argv[1])
from sandbox_runner.cells import Session
from sandbox_runner.imports import ImportPaths
sys.modules["IPython"] = None  # These tests are of an image without it.
session = __builtins__.session = Session(ImportPaths())
replies = [session.run(cell) for cell in json.load(sys.stdin)]
print("\\n" + json.dumps(replies))
"""
VARIABLES = "__import__('sandbox_runner.variables').variables"
SAVE = f"{VARIABLES}.save(session, './saved')"
LOAD = f"{VARIABLES}.load(session, './saved')"


@pytest.fixture(autouse=True)
def own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def run(*cells: str) -> list[dict[str, Any]]:
    command = [sys.executable, "-B", "-c", DRIVER, str(GUEST)]
    output = subprocess.check_output(command, input=json.dumps(cells), text=True)
    return json.loads(output.splitlines()[-1])


def outcomes(*cells: str) -> list[object]:
    """The name of each cell's exception, or else its value."""
    return [
        reply["exception"]["name"] if "exception" in reply else reply.get("result", {}).get("head")
        for reply in run(*cells)
    ]


def test_only_a_last_expression_without_a_semicolon_gives_a_value() -> None:
    assert outcomes("x = 6", "x * 7", "x;", "None", "") == [None, "42", None, None, None]


def test_a_failure_keeps_earlier_statements_and_a_syntax_error_runs_nothing() -> None:
    assert outcomes("x = 1; 1 / 0", "x = 2\n(yield)", "raise SystemExit", "x") == [
        "ZeroDivisionError",
        "SyntaxError",
        "SystemExit",
        "1",
    ]


def test_a_traceback_shows_the_cells_and_not_the_runner() -> None:
    traceback = run("def f():\n    return 1 / 0", "f()")[1]["exception"]["traceback"]["head"]

    assert 'File "<cell 1>", line 2' in traceback
    assert "return 1 / 0" in traceback
    assert "cells.py" not in traceback


def test_awaits_share_one_loop() -> None:
    define = "import asyncio\nasync def loop(): return asyncio.get_running_loop()"

    assert outcomes(define, "first = await loop()", "first is await loop()")[-1] == "True"


def test_a_future_import_lasts() -> None:
    assert outcomes("from __future__ import annotations", "def f(a: Unknown): ...") == [None, None]


def test_a_long_value_keeps_both_ends_and_its_size() -> None:
    result = run("'a' + 'x' * 50_000 + 'z'")[0]["result"]

    assert (result["head"][:2], result["tail"][-2:], result["size"]) == ("'a", "z'", 50_004)


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["n = 2\nlines = !echo {n}; echo {unknown}\nlines"], "['2', '{unknown}']"),
        (["lines = !echo a \\\nb\nlines"], "['a b']"),
        (["for n in (1, 2):\n    !echo {n} >> file\nopen('file').read()"], "'1\\n2\\n'"),
        (["%%bash\necho one > file", "open('file').read()"], "'one\\n'"),
        (["%%writefile file\n!kept", "open('file').read()"], "'!kept'"),
        (["%env A=b c", "%env A"], "'b c'"),
        (["!mkdir sub\n%cd sub\nimport os; os.path.basename(os.getcwd())"], "'sub'"),
        (["%matplotlib inline\n%time x = 7 % 4\nx"], "3"),
        (["%matplotlib inline\n'''\n!text\n'''"], "'\\n!text\\n'"),
        (["%unknown"], "SyntaxError"),
    ],
)
def test_magics_without_ipython(cells: list[str], last: str) -> None:
    assert outcomes(*cells)[-1] == last


def test_saved_variables_keep_shared_objects_and_submodules() -> None:
    assert outcomes("import xml.dom; a = [1]; b = a", SAVE)[-1] == "[]"

    assert outcomes(LOAD, "a, a is b, xml.dom.__name__")[-1] == "([1], True, 'xml.dom')"
    assert not Path("saved").exists()


def test_what_cannot_be_saved_or_loaded_is_named_and_the_rest_is_carried() -> None:
    define = """
lock = __import__('threading').Lock()
unloadable = type('Odd', (), {'__reduce__': lambda self: (int, ('no number',))})()
with open('file', 'w') as closed: pass
kept = 1
"""
    assert outcomes(define, SAVE)[-1] == "['lock (lock)']"

    left, *rest = outcomes(LOAD, "kept", "lock", "closed", "unloadable")

    assert "unloadable (ValueError: invalid literal" in str(left)
    assert rest == ["1", "NameError", "NameError", "NameError"]


def test_a_bound_random_function_uses_the_generator_of_the_loading_interpreter() -> None:
    run("from random import randint", SAVE)

    assert outcomes(LOAD, "randint.__self__ is __import__('random')._inst")[-1] == "True"


BAD = "type('Odd', (), {'__reduce__': lambda self: (int, ('no number',))})()"


@pytest.mark.parametrize(
    "holder",
    ["[shared, bad]", "{'k': (bad, shared)}", "{1, bad}", "Box(shared, bad)", "Box([bad])"],
)
def test_a_value_that_holds_an_unloadable_one_is_left_out_whole(holder: str) -> None:
    define = f"""
class Box:
    def __init__(self, *items): self.items = items
shared, bad = [1], {BAD}
holder = {holder}
del bad
after = Box(shared)
"""
    run(define, SAVE)

    left, *rest = outcomes(LOAD, "holder", "after.items[0] is shared")

    assert str(left).startswith('["holder (ValueError')
    assert rest == ["NameError", "True"]


@pytest.mark.parametrize("bad", [BAD, "__import__('threading').Lock()"])
def test_a_function_is_carried_without_a_global_that_is_not(bad: str) -> None:
    run(f"bad = {bad}\nn = 2\ndef f(use): return bad if use else n", SAVE)

    assert outcomes(LOAD, "f(False)", "f(True)")[1:] == ["2", "NameError"]


def test_a_function_or_class_whose_own_state_is_unloadable_is_left_out() -> None:
    run(f"def f(a={BAD}): ...\nclass C: part = {BAD}\nkept = 1", SAVE)

    assert outcomes(LOAD, "f", "C", "kept")[1:] == ["NameError", "NameError", "1"]


@pytest.mark.parametrize(
    ("define", "check"),
    [
        ("a = np.arange(12).reshape(3, 4); v = a[::-1, 1::2]", "v[0, 0] = -1; a[2, 1] == -1"),
        ("a = np.asfortranarray(np.ones((2, 3))); v = a.T[1]", "v[0] = 5; a[0, 1] == 5"),
        ("a = np.zeros(1 << 18); v = a[5:].view('u1')", "v[:8] = 1; a[5] != 0"),
        ("a = np.zeros(2, 'i4,f8'); v = a['f1']", "v[1] = 2; a[1][1] == 2"),
        ("a = np.zeros(2, 'i4,f8'); v = a.view(np.recarray)", "v['f0'][0] = 3; a[0][0] == 3"),
        ("a = np.arange(3).astype('>i4'); v = a[1:]", "v.tolist() == [1, 2]"),
        ("a = np.array([[], 1], object); v = a[1:]", "v.tolist() == [1]"),
        ("a = np.array(['2020'], 'M8[D]'); v = a[:]", "v[0] += 1; str(a[0]) == '2020-01-02'"),
        ("v = np.broadcast_to(np.arange(2), (9, 2))", "v.sum() == 9 and not v.flags.writeable"),
        ("v = np.ma.array([1, 2, 3], mask=[0, 1, 0])[1:]", "v.sum() == 3"),
        ("v = np.memmap('m', 'u1', 'w+', shape=3)[1:]", "v[:] = 65; open('m').read() == '\\0AA'"),
        ("v = np.memmap('m', 'u1', 'w+', shape=1); v[0] = 7; os.remove('m')", "v[0] == 7"),
        (
            "@functools.singledispatch\ndef f(a): return 0\n@f.register\ndef _(a: int): return 1",
            "(f(1), f('')) == (1, 0)",
        ),
        (
            "class C:\n    @functools.cache\n    def f(self): return 1",
            "C().f() == 1 and C.f.cache_info().misses == 1",
        ),
        (
            "log = logging.getLogger('a')\n"
            "log.addHandler(logging.FileHandler('l', 'w')); log.error('1')",
            "log.error('2'); open('l').read() == '1\\n2\\n'",
        ),
    ],
)
def test_a_saved_value_works_as_before(define: str, check: str) -> None:
    assert outcomes("import functools, logging, os, numpy as np", define, SAVE)[-1] == "[]"

    assert outcomes(LOAD, check) in (["[]", "True"], ["[]", "np.True_"])


def test_the_last_value_does_not_replace_gettexts_function() -> None:
    assert outcomes("6", "_ * 7", "import gettext; gettext.install('a'); 1", "_('a')")[1::2] == [
        "42",
        "'a'",
    ]
