"""Synchronizes a folder with a bucket's prefix, using rclone and the gateway's S3 bridge.

A state file holds each file as it was when both sides last agreed. That tells a change here from a
change there. It lies in the folder, so forks and checkpoints keep the two together, and deleting
the whole folder deletes no object.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
import subprocess
from typing import Any, NamedTuple

_STATE_NAME = ".bucket-state"
_RCLONE_SETTINGS = {
    "RCLONE_CONFIG": "/dev/null",
    "RCLONE_S3_PROVIDER": "Other",
    "RCLONE_S3_ENDPOINT": "http://127.0.0.1:3130",
    "RCLONE_S3_ACCESS_KEY_ID": "sandbox",
    "RCLONE_S3_SECRET_ACCESS_KEY": "sandbox",
    "RCLONE_S3_NO_CHECK_BUCKET": "true",
    "RCLONE_USE_SERVER_MODTIME": "true",
    "RCLONE_RETRIES": "1",
    "RCLONE_LOW_LEVEL_RETRIES": "2",
}


class Synced(NamedTuple):
    size: int
    time: int
    digest: str
    version: str
    """The object's size and time in the bucket. Empty right after an upload."""


class SyncError(Exception):
    pass


def sync_all(folders: list[dict[str, Any]], refreshes: bool) -> dict[str, object]:
    notices = []
    for folder in folders:
        try:
            notices += Folder(**folder).sync(refreshes)
        except (OSError, SyncError) as failure:
            notices.append(f"{folder['path']} is not in step with its bucket: {failure}")
    return {"notices": notices}


class Folder:
    def __init__(self, path: str, bucket: str, prefix: str, read_only: bool) -> None:
        os.makedirs(path, exist_ok=True)
        self._path = path
        self._remote = f":s3:{bucket}/{prefix.strip('/')}/".replace("//", "/")
        self._is_read_only = read_only
        self._state_file = os.path.join(path, _STATE_NAME)
        self._synced = self._load()
        self._notices: list[str] = []

    def sync(self, refreshes: bool) -> list[str]:
        """If both sides have changed a file, the sandbox's version wins."""
        before = dict(self._synced)
        try:
            files = self._scan()
            changed = [name for name, facts in files.items() if self._is_changed(name, facts)]
            deleted = [name for name in self._synced if name not in files]
            if not self._is_read_only:
                self._write_back(changed, deleted)
            elif changed or deleted:
                self._notices.append(
                    f"{self._path} is read-only, so the change to {(changed + deleted)[0]!r} "
                    "was not written to the bucket."
                )
            if refreshes:
                self._refresh()
        finally:
            if self._synced != before:
                self._save()
        return self._notices

    def _write_back(self, changed: list[str], deleted: list[str]) -> None:
        # Described first, so that a write during the upload shows as a further change.
        uploads = {name: self._describe(name, "") for name in changed}
        self._on_files(deleted, "delete", self._remote)
        for name in deleted:
            del self._synced[name]
        self._on_files(changed, "copy", "--no-check-dest", self._path, self._remote)
        self._synced.update(uploads)

    def _refresh(self) -> None:
        listing = self._rclone("lsjson", "-R", "--files-only", "--no-mimetype", self._remote)
        objects = {one["Path"]: one for one in json.loads(listing) if _is_usable(one["Path"])}
        versions = {name: f"{one['Size']} {one['ModTime']}" for name, one in objects.items()}
        for name in self._synced.keys() - objects.keys():
            if self._is_untouched(name):
                os.unlink(os.path.join(self._path, name))
                del self._synced[name]
        wanted = [
            name
            for name, version in versions.items()
            if (name not in self._synced or self._synced[name].version != version)
            and self._is_untouched(name)
        ]
        self._download({name: versions[name] for name in wanted})

    def _download(self, versions: dict[str, str]) -> None:
        """Through a staging folder, so that a broken download is never taken for an edit."""
        staging = self._state_file + ".new"
        try:
            self._on_files(list(versions), "copy", "--no-check-dest", self._remote, staging)
            for name, version in versions.items():
                source, target = os.path.join(staging, name), os.path.join(self._path, name)
                if os.path.exists(source) and self._is_untouched(name):
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                    os.chmod(source, 0o444 if self._is_read_only else 0o644)
                    os.replace(source, target)
                    self._synced[name] = self._describe(name, version)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _scan(self) -> dict[str, os.stat_result]:
        def fail(error: OSError) -> None:
            raise error  # An unreadable folder must not count as deleted files.

        files = {}
        for folder, subfolders, names in os.walk(self._path, onerror=fail):
            subfolders[:] = [name for name in subfolders if not name.startswith(_STATE_NAME)]
            links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
            for path in (os.path.join(folder, name) for name in names + links):
                name, facts = os.path.relpath(path, self._path), os.lstat(path)
                if stat.S_ISREG(facts.st_mode) and _is_usable(name):
                    files[name] = facts
                elif not name.startswith(_STATE_NAME):
                    self._notices[:] = [f"{path!r} cannot be stored in a bucket, and was left out."]
        return files

    def _is_untouched(self, name: str) -> bool:
        try:
            return not self._is_changed(name, os.lstat(os.path.join(self._path, name)))
        except FileNotFoundError:
            return name not in self._synced

    def _is_changed(self, name: str, facts: os.stat_result) -> bool:
        known = self._synced.get(name)
        if known is None or known.size != facts.st_size:
            return True
        if known.time != facts.st_mtime_ns:  # A copy of the sandbox may have rounded the time.
            now = self._describe(name, known.version)
            if now.digest != known.digest:
                return True
            self._synced[name] = now
        return False

    def _describe(self, name: str, version: str) -> Synced:
        digest = hashlib.sha256()
        with open(os.path.join(self._path, name), "rb") as file:
            facts = os.fstat(file.fileno())
            while block := file.read(1 << 20):
                digest.update(block)
        return Synced(facts.st_size, facts.st_mtime_ns, digest.hexdigest(), version)

    def _load(self) -> dict[str, Synced]:
        try:
            with open(self._state_file) as file:
                state = json.load(file)
        except FileNotFoundError:
            return {}
        except ValueError:
            raise SyncError(f"{_STATE_NAME} is damaged. Delete the whole folder.") from None
        if state["remote"] != self._remote:
            raise SyncError("it holds a copy of another bucket or prefix. Delete the whole folder.")
        return {name: Synced(*known) for name, known in state["files"].items()}

    def _save(self) -> None:
        with open(self._state_file + ".tmp", "w") as file:
            json.dump({"remote": self._remote, "files": self._synced}, file)
        os.replace(file.name, self._state_file)

    def _on_files(self, names: list[str], *words: str) -> None:
        if names:
            self._rclone(*words, "--no-traverse", "--files-from-raw=-", names="\n".join(names))

    def _rclone(self, *words: str, names: str = "") -> str:
        env = {**_RCLONE_SETTINGS, "PATH": os.environ["PATH"], "HOME": os.environ["HOME"]}
        if not shutil.which("rclone"):
            raise SyncError("the image has no rclone. Use the base image, or install it.")
        done = subprocess.run(
            ["rclone", *words], input=names, env=env, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise SyncError(done.stderr.strip()[-400:])
        return done.stdout


def _is_usable(name: str) -> bool:
    """False for the state file, and for names with control characters or that are not UTF-8."""
    is_text = not any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in name)
    return is_text and not name.startswith(_STATE_NAME)
