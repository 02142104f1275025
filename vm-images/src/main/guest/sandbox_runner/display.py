"""Shows values as a notebook does: figures and images as pictures, all else as text."""

from __future__ import annotations

import io
import sys

from . import bundles
from .imports import own_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .bundles import Bundle

_MAX_PICTURES = 10
_MAX_CHARACTERS = 3_000_000  # Of base64 in one reply, which must fit a frame.
_PLAIN_TYPES = frozenset([bool, bytes, dict, float, int, list, set, str, tuple])
_NEEDS_KALEIDO = (
    "A plotly figure is not shown, because drawing it needs kaleido and Chrome. "
    "Install them, or draw it with matplotlib."
)


class Display:
    """Gathers the pictures of one call."""

    def __init__(self) -> None:
        self._pictures: list[str] = []
        self._notes: list[str] = []
        self._figures: list[object] = []
        self._bundles: list[tuple[Bundle, bool]] = []
        self.last_figure: Any = None
        self.keeps_bundles = False
        """The caller wants every form of what is shown, in place of texts and pictures."""

    def show(self, *values: Any, raw: bool = False, **_: object) -> None:
        """Implements display() for the user's code."""
        for value in values:
            if raw:
                self.publish(value)
            else:
                self.publish(
                    {"text/plain": value} if isinstance(value, str) else self.bundle(value)
                )

    def publish(self, bundle: Bundle) -> None:
        if self.keeps_bundles:
            self._bundles.append((bundle, False))
        elif (text := self.render(bundle)) and not bundles.picture_of(bundle):
            print(text)

    def show_figures(self, *_: object, **__: object) -> None:
        """Implements plt.show(), and also runs after each call. Closes the shown figures."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            try:
                for number in pyplot.get_fignums():
                    self.last_figure = pyplot.figure(number)
                    if bundle := self._figure_bundle(self.last_figure):
                        self.publish({"text/plain": repr(self.last_figure), **bundle})
            finally:
                pyplot.close("all")

    def text_of(self, value: object) -> str:
        """Returns the text of a cell's value. Most values are plain, and need no bundle."""
        is_plain = type(value) in _PLAIN_TYPES and not self.keeps_bundles
        return repr(value) if is_plain else self.render(self.bundle(value))

    def bundle(self, value: Any) -> Bundle:
        if _is_instance(value, "matplotlib.figure", "Figure"):
            return {"text/plain": repr(value), **self._figure_bundle(value)}
        if self.keeps_bundles:
            return _full_bundles().of_value(value)  # type: ignore[no-any-return]
        if _is_instance(value, "plotly.basedatatypes", "BaseFigure"):
            try:
                return {"image/png": value.to_image(format="png")}
            except Exception:
                self.note(_NEEDS_KALEIDO)
                return {}
        return bundles.of_value(value)

    def render(self, bundle: Bundle) -> str:
        """Gives a bundle's text, and keeps its picture if it has one."""
        if self.keeps_bundles:
            self._bundles.append((bundle, True))
        elif picture := bundles.picture_of(bundle):
            self._add(picture)
        else:
            self.note(bundles.why_no_picture(bundle))
        return bundles.text_of(bundle)

    def note(self, note: str | None) -> None:
        if note and note not in self._notes:
            self._notes.append(note)

    def clear_pictures(self) -> None:
        self._pictures, self._figures = [], []

    def take(self) -> dict[str, object]:
        taken: dict[str, object] = {"pictures": self._pictures, "notes": self._notes}
        if self._bundles:
            taken["displays"], left_out = _full_bundles().fit(self._bundles)
            if left_out:
                self.note(f"A cell's results may have 3 MB. Left out: {', '.join(left_out)}.")
        self._pictures, self._notes, self._figures, self._bundles = [], [], [], []
        return {name: items for name, items in taken.items() if items}

    def _figure_bundle(self, figure: Any) -> Bundle:
        """Empty for a figure that is blank, or that this call has shown."""
        is_empty = not (figure.axes or figure.texts or figure.images or figure.artists)
        if is_empty or any(shown is figure for shown in self._figures):
            return {}
        self._figures.append(figure)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", bbox_inches="tight")
        chart = _full_bundles().of_chart(figure) if self.keeps_bundles else {}
        return {"image/png": buffer.getvalue(), **chart}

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
        self.note(note)


def _full_bundles() -> Any:
    with own_imports():
        from . import full_bundles
    return full_bundles


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
