"""Makes the mounts that the host describes with bwrap's arguments, as bwrap would.

Unlike bwrap it does not guard against links on the way to a mount point. The host therefore uses
it only for a new disk on one of the project's own images, with no volume and no other mount.
"""

from __future__ import annotations

import os

from . import linux

_SAFE = linux.MS_NOSUID | linux.MS_NODEV
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "fd": "/proc/self/fd",
    "core": "/proc/kcore",
    "ptmx": "pts/ptmx",
}
_READ_ONLY_IN_PROC = ("sys", "sysrq-trigger", "irq", "bus")


def apply(arguments: list[str], root: str) -> None:
    """The targets are below the root."""
    words = iter(arguments)
    tmpfs = {"mode": "0755"}
    for option in words:
        if option in ("--bind", "--ro-bind"):
            _bind(next(words), root + next(words), is_read_only=option == "--ro-bind")
        elif option in ("--size", "--perms"):
            tmpfs["size" if option == "--size" else "mode"] = next(words)
        elif option == "--tmpfs":
            _tmpfs(root + next(words), ",".join(map("=".join, tmpfs.items())))
            tmpfs = {"mode": "0755"}
        elif option == "--proc":
            _proc(root + next(words))
        elif option == "--dev":
            _dev(root + next(words))
        elif option == "--remount-ro":
            _remount_read_only(root + next(words))
        else:
            raise ValueError(f"the fork server does not know {option}")


def overlay(target: str, options: str, folders: list[str], owner: int) -> None:
    """The folders are its new upper and work folders."""
    for folder in folders:
        os.mkdir(folder)
        os.chown(folder, owner, owner)
    flags = [one for one in options.split(",") if one not in ("nosuid", "nodev")]
    linux.mount("overlay", target, "overlay", _SAFE, ",".join(flags))


def _bind(source: str, target: str, is_read_only: bool) -> None:
    """A bind keeps nosuid and nodev, which bwrap has set on all that the server sees."""
    if not os.access(target, os.F_OK):
        is_folder = os.path.isdir(source)
        os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
        if not is_folder:
            os.mknod(target, 0o444)
    linux.mount(source, target, "", linux.MS_BIND)
    if is_read_only:
        _remount_read_only(target)


def _remount_read_only(target: str) -> None:
    # A user namespace may not drop a flag that the mount came with.
    kept = linux.MS_NOEXEC if os.statvfs(target).f_flag & os.ST_NOEXEC else 0
    linux.mount("", target, "", linux.MS_REMOUNT | linux.MS_BIND | linux.MS_RDONLY | _SAFE | kept)


def _tmpfs(target: str, options: str) -> None:
    if not os.access(target, os.F_OK):
        os.makedirs(target)
    linux.mount("tmpfs", target, "tmpfs", _SAFE, options)


def _proc(target: str) -> None:
    linux.mount("proc", target, "proc", _SAFE | linux.MS_NOEXEC)
    for path in (f"{target}/{name}" for name in _READ_ONLY_IN_PROC):
        if os.access(path, os.F_OK):
            _bind(path, path, is_read_only=True)


def _dev(target: str) -> None:
    _tmpfs(target, "mode=0755")
    for name in _DEVICES:
        os.mknod(f"{target}/{name}", 0o444)
        linux.mount("/dev/" + name, f"{target}/{name}", "", linux.MS_BIND)
    for name, destination in _DEVICE_LINKS.items():
        os.symlink(destination, f"{target}/{name}")
    os.mkdir(target + "/pts")
    flags = linux.MS_NOSUID | linux.MS_NOEXEC
    linux.mount("devpts", target + "/pts", "devpts", flags, "newinstance,ptmxmode=0666,mode=620")
