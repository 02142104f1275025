"""Shows values as a notebook does: figures and images as pictures, all else as text."""

from __future__ import annotations

import io
import sys

from .imports import own_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_PICTURES = 10
_MAX_CHARACTERS = 3_000_000  # Of base64 in one reply, which must fit a frame.
_PICTURE_TYPES = {"image/png": "_repr_png_", "image/jpeg": "_repr_jpeg_"}
_TEXT_TYPES = {
    "text/markdown": "_repr_markdown_",
    "application/json": "_repr_json_",
    "text/latex": "_repr_latex_",
    "text/html": "_repr_html_",
    "image/svg+xml": "_repr_svg_",
}


class Display:
    """Gathers the pictures of one call."""

    def __init__(self) -> None:
        self._pictures: list[str] = []
        self._notes: list[str] = []
        self._figures: list[object] = []

    def show(self, *values: object, **_: object) -> None:
        """The user's display()."""
        for value in values:
            print(value if isinstance(value, str) else self.render(value))

    def show_figures(self, *_: object, **__: object) -> None:
        """The user's plt.show(), and the end of each call. Shown figures are closed."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            try:
                for number in pyplot.get_fignums():
                    self._add_figure(pyplot.figure(number))
            finally:
                pyplot.close("all")

    def render(self, value: Any) -> str:
        """Gives a value's text, and keeps its picture if it has one."""
        text = repr(value)
        if isinstance(value, type):
            return text
        figures = sys.modules.get("matplotlib.figure")
        if figures and isinstance(value, figures.Figure):
            self._add_figure(value)
            return text
        if picture := _first_form(value, _PICTURE_TYPES):
            self._add(picture)
            return text
        # A repr that someone wrote, such as a data frame's table, reads better than its HTML.
        if any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1]):
            return text
        return str(_first_form(value, {"text/plain": "_repr_plain_", **_TEXT_TYPES}) or text)

    def take(self) -> dict[str, object]:
        taken: dict[str, object] = {"pictures": self._pictures, "notes": self._notes}
        self._pictures, self._notes, self._figures = [], [], []
        return {name: items for name, items in taken.items() if items}

    def _add_figure(self, figure: Any) -> None:
        is_empty = not (figure.axes or figure.texts or figure.images or figure.artists)
        if is_empty or any(shown is figure for shown in self._figures):
            return
        self._figures.append(figure)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", bbox_inches="tight")
        self._add(buffer.getvalue())

    def _add(self, data: bytes | str) -> None:
        with own_imports():
            import binascii

            from .pictures import UnusableError, prepare

            try:
                if len(self._pictures) == _MAX_PICTURES:
                    raise UnusableError(f"a result holds {_MAX_PICTURES} at most")
                picture = prepare(binascii.a2b_base64(data) if isinstance(data, str) else data)
                if len(picture["data"]) + sum(map(len, self._pictures)) > _MAX_CHARACTERS:
                    raise UnusableError("the result is full")
                self._pictures.append(picture["data"])
                note = picture.get("note")
            except (UnusableError, ValueError) as reason:
                note = f"A picture is not shown: {reason}."
        if note and note not in self._notes:
            self._notes.append(note)


def configure_pandas(pandas: Any) -> None:
    """With no terminal, pandas would hide all but a few columns."""
    pandas.set_option("display.max_columns", 50)
    pandas.set_option("display.width", 250)


def _first_form(value: Any, methods: dict[str, str]) -> Any:
    bundle = _form(value, "_repr_mimebundle_", include=None, exclude=None) or {}
    for kind, method in methods.items():
        if form := bundle.get(kind) or _form(value, method):
            return form
    return None


def _form(value: Any, method: str, **arguments: None) -> Any:
    # Asked of the class, because mocks and proxies claim to have every attribute.
    if not hasattr(type(value), method):
        return None
    try:
        form = getattr(value, method)(**arguments)
    except Exception:  # As in a notebook, the plain text still serves.
        return None
    return form[0] if isinstance(form, tuple) else form  # The second part is metadata.
