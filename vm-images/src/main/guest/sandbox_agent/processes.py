"""Starts, reaps and kills the user's processes.

Every call has a tag, kept in the soft RLIMIT_LOCKS of its processes. Linux has ignored that limit
since 2.4, and it passes through fork, exec, setsid and `env -i`. So a call's whole tree can be
found with no cgroup of its own and no supervisor process.
"""

from __future__ import annotations

import errno
import fcntl
import os
import resource
import select
import time

from sandbox_common.quick import signal

from .errors import RefusalError
from .loop import Loop, pause
from .privileges import Privileges
from .users import User

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .write_limit import WriteLimit

    Command = list[str] | Callable[[], None]
    """A program with its arguments, or a function that takes over a fork of the agent."""

_RLIMIT_LOCKS = 10
_FIRST_TAG = 1 << 20
_KILL_ROUNDS = 200
_EXEC_MILLISECONDS = 5000
_TIOCSCTTY = 0x540E
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.exit_code: int | None = None
        self.was_signalled = False
        self.ended_at: float | None = None

    def ended(self) -> bool:
        return self.exit_code is not None

    def send(self, number: int) -> None:
        if not self.ended():
            _signal(self.pid, number)


class Setup:
    """Child setup that posix_spawn cannot do. A terminal, if any, is the child's stdin."""

    def __init__(self, user: User | None, has_terminal: bool, umask: int = 0o022) -> None:
        self.user = user
        self.has_terminal = has_terminal
        self.umask = umask
        self.write_limit: WriteLimit | None = None


class Processes:
    def __init__(self, loop: Loop, privileges: Privileges) -> None:
        self._privileges = privileges
        self._children: dict[int, Process] = {}
        self._last_tag = _FIRST_TAG
        self._may_write = True
        self.write_limit: WriteLimit | None = None
        self._load = os.open("/proc/loadavg", os.O_RDONLY)
        # Opened now, because the file belongs to root once the agent is not dumpable.
        self._oom_score = os.open("/proc/self/oom_score_adj", os.O_RDWR)
        self._own_oom_score = os.read(self._oom_score, 16)
        self._wakeups, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        loop.on_readable(self._wakeups, self._collect)

    def new_tag(self) -> int:
        self._last_tag += 1
        return self._last_tag

    def newest_pid(self) -> int:
        """It changes whenever a process or a thread starts. Where /proc is emulated, it is 0."""
        return int(os.pread(self._load, 128, 0).split()[-1])

    def retag(self, process: Process, tag: int) -> None:
        self._limit(process.pid, _RLIMIT_LOCKS, tag)

    def spawn(
        self,
        command: Command,
        env: dict[str, str],
        cwd: str,
        fds: dict[int, int],
        tag: int,
        setup: Setup | None = None,
        is_hosts_copy: bool = False,
    ) -> Process:
        """Starts a program in a session of its own. `fds` maps its descriptors to the agent's."""
        if self.write_limit and not is_hosts_copy:
            self.write_limit.make_folders()
            setup = setup or Setup(None, False)
            setup.write_limit = self.write_limit
        # posix_spawn runs none of our code in the child, so the agent briefly takes on all that
        # the child must inherit. That leaves no moment in which a grandchild could miss it.
        if not setup:
            os.chdir(cwd)
        _set_soft_limit(0, _RLIMIT_LOCKS, tag)
        os.pwrite(self._oom_score, b"1000", 0)
        if not self._may_write:
            _set_soft_limit(0, resource.RLIMIT_FSIZE, 0)
        try:
            if callable(command):
                pid = os.fork() or self._become_function(command, env, fds)
            elif setup:
                pid = self._fork(command, env, cwd, fds, setup)
            else:
                pid = os.posix_spawn(
                    find_program(command[0], env),
                    command,
                    env,
                    file_actions=[(os.POSIX_SPAWN_DUP2, ours, its) for its, ours in fds.items()],
                    setsid=True,
                    setsigdef=IGNORED_BY_PYTHON,
                )
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.ENOMEM):
                raise RefusalError(
                    "quota_exceeded",
                    "The sandbox is at its limit of processes or memory, so nothing was started. "
                    "Wait for its processes to end, or use another sandbox.",
                ) from None
            raise
        finally:
            if not self._may_write:
                _set_soft_limit(0, resource.RLIMIT_FSIZE, None)
            os.pwrite(self._oom_score, self._own_oom_score, 0)
            os.chdir("/")
        self._children[pid] = Process(pid)
        return self._children[pid]

    def send_to_call(self, tag: int, number: int) -> None:
        for pid in _tagged(tag):
            _signal(pid, number)

    async def kill(self, tag: int | None, spare: Process | None = None) -> None:
        """Kills a call's processes, or with no tag those of every call, until none is left."""
        for _ in range(_KILL_ROUNDS):
            victims = [pid for pid in _tagged(tag) if not (spare and pid == spare.pid)]
            if not victims:
                return
            # Stopped processes keep their slots, so a fork loop cannot refill what a kill frees.
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in victims:
                    _signal(pid, number)
            await pause(0.002)

    async def kill_other_users(self) -> None:
        for _ in range(_KILL_ROUNDS):
            victims = [pid for pid in _tagged(None) if _has_other_user(pid)]
            if not victims:
                return
            for pid in victims:
                _signal(pid, signal.SIGKILL)
            await pause(0.002)

    def pids(self) -> list[int]:
        """Returns the id of every process except the agent."""
        return _tagged(None)

    def allow_writing(self, allowed: bool) -> None:
        """Makes every write to a file fail, or work again. Deleting always works."""
        self._may_write = allowed
        for pid in _tagged(None):
            self._limit(pid, resource.RLIMIT_FSIZE, None if allowed else 0)

    def _limit(self, pid: int, kind: int, value: int | None) -> None:
        if not _set_soft_limit(pid, kind, value):
            try:
                with self._privileges.as_owner_of(pid):
                    _set_soft_limit(pid, kind, value)
            except OSError:
                return  # It has ended.

    def _fork(
        self, arguments: list[str], env: dict[str, str], cwd: str, fds: dict[int, int], setup: Setup
    ) -> int:
        failures, failures_end = os.pipe()
        with open(failures, "rb") as failure:
            try:
                if not (pid := os.fork()):
                    try:
                        self._become(arguments, env, cwd, fds, setup)
                    except OSError as error:
                        name = os.fsencode(error.filename or arguments[0])
                        os.write(failures_end, b"%d %s" % (error.errno or errno.EPERM, name))
                    finally:
                        os._exit(127)
            finally:
                os.close(failures_end)
            # The user's code could stop the child before its exec.
            poller = select.poll()
            poller.register(failure, select.POLLIN)
            if poller.poll(_EXEC_MILLISECONDS) and (report := failure.read()):
                number, _, name = report.partition(b" ")
                raise OSError(int(number), os.strerror(int(number)), os.fsdecode(name))
        return pid

    def _become(
        self, arguments: list[str], env: dict[str, str], cwd: str, fds: dict[int, int], setup: Setup
    ) -> None:
        """Runs in the child."""
        signal.set_wakeup_fd(-1)
        for number in IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        os.setsid()
        os.umask(setup.umask)
        for its, ours in fds.items():
            os.dup2(ours, its)
        if setup.has_terminal:
            fcntl.ioctl(0, _TIOCSCTTY, 0)
        if setup.write_limit:
            setup.write_limit.restrict_this_process()
        if setup.user:
            with self._privileges.raised():
                os.chdir(cwd)  # As with sudo, the new user need not be able to enter it.
            self._privileges.switch_to(setup.user)
        else:
            os.chdir(cwd)
        os.execve(find_program(arguments[0], env), arguments, env)

    def _become_function(
        self, function: Callable[[], None], env: dict[str, str], fds: dict[int, int]
    ) -> int:
        """Runs in the child, and drops all agent state that an exec would have dropped."""
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.setsid()
            for its, ours in fds.items():
                os.dup2(ours, its)
            kept = sorted(fds)
            for low, high in zip(kept, [*kept[1:], os.sysconf("SC_OPEN_MAX")]):
                if low + 1 < high:
                    os.closerange(low + 1, high)
            self._privileges.drop()
            for name in os.environ.keys() - env.keys():
                del os.environ[name]
            os.environ.update(env)
            function()
        finally:
            os._exit(127)

    def _collect(self) -> None:
        os.read(self._wakeups, 4096)
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if child := self._children.pop(pid, None):
                code = os.waitstatus_to_exitcode(status)
                child.exit_code = code if code >= 0 else 128 - code
                child.was_signalled = code < 0
                child.ended_at = time.monotonic()


def find_program(name: str, env: dict[str, str]) -> str:
    if "/" in name:
        return name
    for folder in env.get("PATH", "").split(":"):
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    raise FileNotFoundError(errno.ENOENT, "command not found", name)


def _tagged(tag: int | None) -> list[int]:
    if os.getpid() != 1:
        raise RuntimeError("the agent must be PID 1: elsewhere /proc lists other people's work")
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]
    return [pid for pid in pids if tag is None or tag_of(pid) == tag]


def tag_of(pid: int) -> int | None:
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except PermissionError:  # It is another user's.
        value = _proc_field(pid, "limits", b"Max file locks")[:1]
        return int(value[0]) if value and value[0].isdigit() else None
    except OSError:
        return None


def _has_other_user(pid: int) -> bool:
    return any(int(uid) != os.getuid() for uid in _proc_field(pid, "status", b"\nUid:"))


def _proc_field(pid: int, name: str, key: bytes) -> list[bytes]:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read().partition(key)[2].partition(b"\n")[0].split()
    except OSError:
        return []


def _set_soft_limit(pid: int, kind: int, value: int | None) -> bool:
    """None lifts it to the hard limit. False if the process is another user's."""
    try:
        hard = resource.prlimit(pid, kind)[1]
        resource.prlimit(pid, kind, (hard if value is None else value, hard))
    except PermissionError:
        return False
    except (OSError, ValueError):
        pass  # It has ended, or has lowered its own hard limit.
    return True


def _signal(pid: int, number: int) -> None:
    try:
        os.kill(pid, number)
    except OSError:
        return
