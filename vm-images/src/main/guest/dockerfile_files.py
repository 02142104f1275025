"""Runs as root in a build, and performs a Dockerfile's file operations.

The build context is unpacked in /tmp, which is no part of an image.
"""

from __future__ import annotations

import fnmatch
import grp
import io
import os
import pwd
import shutil
import sys
import tarfile

CONTEXT = "/tmp/.context"
Owner = tuple[int, int]


def unpack() -> None:
    shutil.rmtree(CONTEXT, ignore_errors=True)
    os.mkdir(CONTEXT)
    if content := sys.stdin.buffer.read():
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            _extract(archive, CONTEXT)


def copy(unpacks: bool, target: str, user: str, mode: str, *patterns: str) -> None:
    owner = find_owner(user, own_group=False)
    sources = [path for pattern in patterns for path in _matches(pattern)]
    if len(sources) > 1 and not target.endswith("/"):
        sys.exit("With several sources, the destination must end with /.")
    for source in sources:
        if os.path.isdir(source):
            _copy_folder(source, target, owner, mode)
        elif unpacks and _is_archive(source):
            _make_folder(target, owner)
            with tarfile.open(source) as archive:
                _extract(archive, target)
        else:
            is_folder = target.endswith("/") or os.path.isdir(target)
            path = os.path.join(target, os.path.basename(source)) if is_folder else target
            _make_folder(os.path.dirname(path), owner)
            _copy_entry(os.path.realpath(source), path, owner, mode)


def find_owner(spec: str, own_group: bool = True) -> Owner:
    """Without a group, COPY takes the user's number for it, and USER the account's group."""
    name, _, group = spec.partition(":")
    try:
        uid = 0 if name == "root" else int(name) if name.isdecimal() else pwd.getpwnam(name).pw_uid
        if group:
            return uid, int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        sys.exit(f"The image has no user or group {spec!r}. Create it in an earlier RUN.")
    groups = [account.pw_gid for account in pwd.getpwall() if account.pw_uid == uid]
    return uid, (groups or [0])[0] if own_group else uid


def _matches(pattern: str) -> list[str]:
    """Unlike a shell's, Docker's wildcards match names that begin with a dot."""
    paths = [CONTEXT]
    for part in filter(None, os.path.normpath("/" + pattern).split("/")):
        paths = [
            f"{folder}/{name}"
            for folder in filter(os.path.isdir, paths)
            for name in sorted(os.listdir(folder))
            if fnmatch.fnmatchcase(name, part.replace("[^", "[!"))
        ]
    if not paths and not set(pattern) & set("*?["):
        sys.exit(f"{pattern!r} is not in the build context. Check .dockerignore too.")
    return paths


def _is_archive(path: str) -> bool:
    if not tarfile.is_tarfile(path):
        return False
    with tarfile.open(path) as archive:
        return archive.next() is not None  # A file of zeros passes for an empty archive.


def _extract(archive: tarfile.TarFile, folder: str) -> None:
    # It is the caller's own archive, in a sandbox where the caller may run anything as root.
    archive.extraction_filter = lambda entry, _: entry
    archive.extractall(folder, numeric_owner=True)


def _make_folder(path: str, owner: Owner) -> None:
    path = os.path.normpath(path)
    if not os.path.isdir(path):
        _make_folder(os.path.dirname(path), owner)
        os.mkdir(path)
        os.chown(path, *owner)


def _copy_folder(source: str, target: str, owner: Owner, mode: str) -> None:
    _make_folder(target, owner)
    for name in os.listdir(source):
        _copy_entry(os.path.join(source, name), os.path.join(target, name), owner, mode)


def _copy_entry(source: str, target: str, owner: Owner, mode: str) -> None:
    if os.path.isdir(source) and not os.path.islink(source):
        was_there = os.path.isdir(target)
        _copy_folder(source, target, owner, mode)
        if was_there:
            return
    else:
        if os.path.lexists(target):
            os.unlink(target)
        shutil.copyfile(source, target, follow_symlinks=False)
        os.lchown(target, *owner)
    if not os.path.islink(target):
        shutil.copystat(source, target)
        if mode:
            os.chmod(target, int(mode, 8))


def main(action: str, *arguments: str) -> None:
    if action == "unpack":
        unpack()
    elif action == "workdir":
        _make_folder(arguments[0], find_owner(arguments[1]))
    elif action == "own":
        if (owner := find_owner(arguments[0]))[0]:
            os.chown("/workspace", *owner)
    else:
        copy(action == "add", *arguments)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except tarfile.TarError:
        sys.exit("That is no tar file, or it is damaged.")
    except (OSError, ValueError) as error:
        sys.exit(str(error))
