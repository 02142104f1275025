"""A sandbox as the backend of LangChain's Deep Agents."""

from __future__ import annotations

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from .._errors import DeniedError, InvalidArgumentError, NotFoundError, SandboxError
from .._sync_sandbox import Sandbox

_TIMEOUT_EXIT_CODE = 124  # As timeout(1) gives.
_FILE_ERRORS = {
    NotFoundError: "file_not_found",
    DeniedError: "permission_denied",
    InvalidArgumentError: "invalid_path",
}


class DeepAgentsBackend(BaseSandbox):
    """The caller deletes the sandbox. Without a `timeout`, the server's --max-timeout holds."""

    def __init__(self, sandbox: Sandbox, *, timeout: float | None = None) -> None:
        self._sandbox = sandbox
        self._timeout = timeout

    @property
    def id(self) -> str:
        return self._sandbox.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        limit = timeout or self._timeout
        pieces: list[str] = []
        result = self._sandbox.exec(
            command, timeout=limit, on_stdout=pieces.append, on_stderr=pieces.append, capture=False
        )
        pieces += [f"\n[{notice}]" for notice in result.notices if not result.ok]
        exit_code = _TIMEOUT_EXIT_CODE if result.timed_out else result.exit_code
        return ExecuteResponse("".join(pieces), exit_code)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        try:
            self._sandbox.write_file(_absolute(path), content)
        except SandboxError as error:
            return FileUploadResponse(path, _FILE_ERRORS.get(type(error), str(error)))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        try:
            return FileDownloadResponse(path, self._sandbox.read_bytes(_absolute(path)))
        except SandboxError as error:
            return FileDownloadResponse(path, error=_FILE_ERRORS.get(type(error), str(error)))


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise InvalidArgumentError(f"{path} is not absolute.")
    return path
