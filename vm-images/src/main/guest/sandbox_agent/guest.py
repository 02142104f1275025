"""The state of a sandbox that outlasts requests and connections."""

from __future__ import annotations

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .file_index import FileIndex
    from .interpreter import Interpreter
    from .job import Job
    from .listeners import Network
    from .wire import Json

    Facts = tuple[int, int, int, int]
    Inventory = dict[str, dict[str, Facts]]
    """By folder and name: mode, size, and the times of the last write and the last change."""


class Guest(Context):
    def __init__(self, config: Json, files: dict[str, bytes]) -> None:
        super().__init__(config, files)
        self.interpreters: dict[str, Interpreter] = {}
        """By languages.key_of."""
        self.early_node: tuple[str, int] | None = None
        """The path and ctime of a Node that was started before any cell asked for it."""
        self.jobs: dict[str, Job] = {}
        self.network: Network | None = None
        self.starting_until = 0.0
        """Until this monotonic time, the start command may not be listening yet."""
        self.inventory: Inventory = {}
        """In a build, the files as they were before its steps."""
        self.file_index: FileIndex | None = None
        self.mounted_layer: Json = config.get("layer", {})
        """Set if /workspace and HOME are an overlay on a shared layer."""
