"""MIME bundles, as Jupyter defines them: the forms of one value, by media type."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Bundle = dict[str, Any]

_PICTURE_TYPES = {"image/png": "_repr_png_", "image/jpeg": "_repr_jpeg_"}
_TEXT_TYPES = {
    "text/markdown": "_repr_markdown_",
    "application/json": "_repr_json_",
    "text/latex": "_repr_latex_",
    "text/html": "_repr_html_",
    "image/svg+xml": "_repr_svg_",
    "application/javascript": "_repr_javascript_",
}
_BROWSER_TYPES = ("application/javascript", "application/vnd.")
_NEEDS_BROWSER = (
    "An interactive figure or widget is not shown, because it needs a browser. "
    "Save it as a PNG and read that file, or draw it with matplotlib."
)
_IS_SVG = "An SVG is not shown as a picture. Save it as a PNG and read that file."


def of_value(value: Any, all_forms: bool = False) -> Bundle:
    if isinstance(value, type):
        return {"text/plain": repr(value)}
    bundle = _form(value, "_repr_mimebundle_", include=None, exclude=None)
    bundle = dict(bundle) if isinstance(bundle, dict) else {}
    # A repr that someone wrote, such as a data frame's table, reads better than its HTML.
    has_own_repr = any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1])
    if has_own_repr or "text/plain" not in bundle:
        bundle["text/plain"] = repr(value)
    wants_text = _is_placeholder(bundle["text/plain"])
    if wants_text and hasattr(type(value), "_ipython_display_"):
        value._ipython_display_()
        return {}
    if wants_text and hasattr(type(value), "_repr_pretty_"):
        bundle["text/plain"] = _pretty(value)
    for kind, method in {
        **_PICTURE_TYPES,
        **(_TEXT_TYPES if wants_text or all_forms else {}),
    }.items():
        if kind not in bundle and (form := _form(value, method)):
            bundle[kind] = form
    return bundle


def picture_of(bundle: Bundle) -> bytes | str | None:
    """Bytes, or base64."""
    return next((bundle[kind] for kind in _PICTURE_TYPES if bundle.get(kind)), None)


def text_of(bundle: Bundle) -> str:
    plain = str(bundle.get("text/plain", ""))
    if picture_of(bundle) or _needs_browser(bundle) or (plain and not _is_placeholder(plain)):
        return plain
    return next((str(bundle[kind]) for kind in _TEXT_TYPES if bundle.get(kind)), plain)


def why_no_picture(bundle: Bundle) -> str | None:
    """None for a value that is no figure."""
    if _needs_browser(bundle):
        return _NEEDS_BROWSER
    return _IS_SVG if "image/svg+xml" in bundle else None


def _needs_browser(bundle: Bundle) -> bool:
    has_script = "<script" in str(bundle.get("text/html", ""))
    return has_script or any(kind.startswith(_BROWSER_TYPES) for kind in bundle)


def _is_placeholder(text: object) -> bool:
    """As in <IPython.core.display.HTML object>, or <Chart at 0x7f3a>."""
    text = str(text)
    is_one_tag = text.startswith("<") and text.endswith(">") and "\n" not in text
    return is_one_tag and (text.endswith(" object>") or " at 0x" in text)


def _pretty(value: object) -> str:
    try:
        from IPython.lib.pretty import pretty
    except ImportError:
        return repr(value)
    return str(pretty(value))


def _form(value: object, method: str, **arguments: None) -> Any:
    # Asked of the class, because mocks and proxies claim to have every attribute.
    if not hasattr(type(value), method):
        return None
    try:
        form = getattr(value, method)(**arguments)
    except Exception:  # As in a notebook, the plain text still serves.
        return None
    return form[0] if isinstance(form, tuple) else form  # The second part is metadata.
