"""Usage: tree.py fill | edit SEED | list. Changes and lists /workspace and HOME."""

import hashlib
import os
import random
import shutil
import socket
import stat
import sys

ROOTS = ["/workspace", "/home/sandbox"]
BALLAST = "/workspace/ballast"
NAMES = ["a", "b", "c", "d", "with space", "line\nbreak", "\udcff", "é"]


def entries(root):
    yield root
    for folder, folders, files in os.walk(root):
        yield from (os.path.join(folder, name) for name in sorted(folders + files))


def fill():
    with open(BALLAST, "wb") as file:
        file.write(b"x" * (24 << 20))
    for root in ROOTS:
        for folder in ("a", "a/a", "a/b", "b", "b/a"):
            os.makedirs(f"{root}/{folder}")
            for name in "cd":
                with open(f"{root}/{folder}/{name}", "w") as file:
                    file.write(f"{root}/{folder}/{name}")


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def edit_once(rng):
    paths = sorted(set(entries(rng.choice(ROOTS))) - {BALLAST})
    folders = [path for path in paths if stat.S_ISDIR(os.lstat(path).st_mode)]
    files = [path for path in paths if stat.S_ISREG(os.lstat(path).st_mode)]
    old, new = rng.choice(paths[1:] or paths), os.path.join(rng.choice(folders), rng.choice(NAMES))
    kinds = "write write overwrite overwrite mkdir rename rename swap remove symlink mode owner"
    kind = rng.choice([*kinds.split(), "special", "link"])
    if old in ROOTS:
        kind = "mkdir"
    if kind == "write" and not os.path.lexists(new):
        with open(new, "wb") as file:
            file.write(rng.randbytes(rng.randrange(3000)))
    elif kind == "overwrite" and files:  # Keeps the size and the modification time.
        path = rng.choice(files)
        before = os.stat(path)
        with open(path, "r+b") as file:
            file.write(rng.randbytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif kind == "mkdir" and not os.path.lexists(new):
        os.mkdir(new)
    elif kind == "rename" and not f"{new}/".startswith(old + "/"):
        if not old.startswith(new + "/"):
            if os.path.lexists(new):
                remove(new)
            os.rename(old, new)
    elif kind == "swap":
        other = rng.choice(paths[1:])
        if os.path.commonpath([old, other]) not in (old, other):
            os.rename(old, old + "~")
            os.rename(other, old)
            os.rename(old + "~", other)
    elif kind == "remove":
        remove(old)
    elif kind == "symlink" and not os.path.lexists(new):
        os.symlink(rng.choice([old, "/etc", "missing"]), new)
    elif kind == "mode" and not os.path.islink(old):
        modes = [0o755, 0o700, 0o555, 0o1777] if os.getuid() == 0 else [0o755, 0o700, 0o750]
        os.chmod(old, rng.choice(modes))
    elif kind == "owner" and os.getuid() == 0:
        os.lchown(old, *rng.choice([(0, 0), (1000, 1000), (33, 50)]))
    elif kind == "special" and not os.path.lexists(new):
        if rng.random() < 0.5:
            os.mkfifo(new)
        else:
            os.chdir(os.path.dirname(new))
            socket.socket(socket.AF_UNIX).bind(os.fsencode(os.path.basename(new)))
            os.chdir("/")
    elif kind == "link" and files and not os.path.lexists(new):
        os.link(rng.choice(files), new)


def describe():
    """A full copy leaves sockets out."""
    first_names = {}
    for path in sorted(path for root in ROOTS for path in entries(root)):
        found = os.lstat(path)
        if stat.S_ISSOCK(found.st_mode):
            continue
        content = os.readlink(path) if stat.S_ISLNK(found.st_mode) else ""
        if stat.S_ISREG(found.st_mode):
            with open(path, "rb") as file:
                content = hashlib.sha1(file.read()).hexdigest()[:8]
            content += " " + first_names.setdefault(found.st_ino, path)
        print(
            ascii(
                (path, oct(found.st_mode), found.st_uid, found.st_gid, found.st_mtime_ns, content)
            )
        )


if sys.argv[1] == "fill":
    fill()
elif sys.argv[1] == "edit":
    generator = random.Random(int(sys.argv[2]))
    for _ in range(6):
        edit_once(generator)
describe()
