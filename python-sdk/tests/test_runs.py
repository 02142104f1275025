"""Commands, code and background processes."""

import pytest

from agentic_sandbox import CommandError, NotFoundError, Sandbox, SandboxError, WaitTimeoutError


def test_arguments_meet_no_shell_and_a_line_does(sandbox: Sandbox) -> None:
    assert sandbox.exec("echo", "$A", env={"A": "1"}).stdout == "$A\n"
    assert sandbox.exec(["echo", "$A"]).stdout == "$A\n"
    line = sandbox.exec("echo $A $PWD; cat", env={"A": "1"}, cwd="/tmp", stdin="in")
    assert line.stdout == "1 /tmp\nin"


def test_long_output_is_whole(sandbox: Sandbox) -> None:
    pieces: list[str] = []
    code = "print('é\\u2028\\x85' * 300000, end='')"
    result = sandbox.exec("python3", "-c", code, on_stdout=pieces.append)
    assert result.stdout == "".join(pieces) == "é\u2028\x85" * 300000
    assert not result.truncated
    assert sandbox.exec("python3", "-c", code, capture=False).truncated


def test_a_callback_runs_while_the_command_does(sandbox: Sandbox) -> None:
    result = sandbox.exec(
        "echo ready >&2; until [ -e go ]; do sleep .01; done; cat go",
        on_stderr=lambda text: sandbox.write_file("go", text),
    )
    assert result.stdout == "ready\n"


def test_a_callback_that_raises_ends_the_command(sandbox: Sandbox) -> None:
    with pytest.raises(ZeroDivisionError):
        sandbox.exec("exec flock lock sh -c 'echo x; sleep inf'", on_stdout=lambda _: 1 / 0)
    assert sandbox.exec("flock lock true", timeout=60).ok


def test_failure_is_a_result_until_it_is_checked(sandbox: Sandbox) -> None:
    with pytest.raises(CommandError, match=r"exit code 3\.\nwhy") as raised:
        sandbox.exec("echo why >&2; exit 3").check()
    assert raised.value.result.exit_code == 3
    missing = sandbox.exec(["no-such-program"])
    assert missing.exit_code == 127
    assert "no-such-program" in missing.stderr
    assert sandbox.exec("sleep inf", timeout=0.1).timed_out


def test_a_refusal_after_output_is_raised(sandbox: Sandbox) -> None:
    with pytest.raises(SandboxError) as raised:
        sandbox.exec("echo x; sleep inf", on_stdout=lambda _: sandbox.delete())
    assert raised.value.code in ("not_found", "sandbox_lost")
    assert raised.value.status is None
    with pytest.raises(NotFoundError):
        sandbox.exec("true")


def test_code_gives_values_exceptions_and_pictures(sandbox: Sandbox) -> None:
    assert sandbox.run_code("x = 6; print('set')").stdout == "set\n"
    assert sandbox.run_code("x * 7").result == "42"
    assert sandbox.run_code("[1].length", "javascript").result == "1"
    failed = sandbox.run_code("1 / 0")
    assert not failed.ok
    assert failed.exception
    assert failed.exception.name == "ZeroDivisionError"
    drawn = sandbox.run_code("import PIL.Image; PIL.Image.new('RGB', (4, 4))")
    assert drawn.images[0].data.startswith(b"\x89PNG")


def test_a_process_loses_no_output_to_a_timeout(sandbox: Sandbox) -> None:
    process = sandbox.start_process("cat")
    process.write("one\n")
    assert process.wait(until="one").stdout == "one\n"
    process.write("two\n")
    with pytest.raises(WaitTimeoutError):
        process.wait(0.2)
    process.write(close_stdin=True)
    ended = process.wait()
    assert (ended.stdout, ended.exit_code, ended.running) == ("two\n", 0, False)


def test_a_process_is_listed_and_killed(sandbox: Sandbox) -> None:
    started = sandbox.start_process("sleep", "inf")
    [found] = sandbox.processes()
    assert found.name == started.name
    assert found.read().running
    assert found.kill().exit_code == 143
