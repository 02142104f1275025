"""Converts image data to a format that a model accepts, or reports why it cannot.

An image that a model's API rejects can end the whole conversation, so each is decoded first.
"""

from __future__ import annotations

import binascii
import io
import warnings
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_SIDE = 1568
_MAX_BYTES = 1 << 20
_MAX_PIXELS = 100_000_000
_LIGHT = 220
_PNG = b"\x89PNG\r\n\x1a\n"


class UnusableError(Exception):
    pass


def prepare(data: bytes) -> dict[str, str]:
    """Gives base64 `data`, and a `note` if it had to be scaled."""
    try:
        from PIL import Image
    except ImportError:
        return _encoded(_checked_png(data))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _fit(Image.open(io.BytesIO(data)), data)
    except UnusableError:
        raise
    except Exception as failure:  # Decoders raise all kinds.
        raise UnusableError(f"it cannot be decoded ({type(failure).__name__})") from None


def describe_file(request: dict[str, Any]) -> dict[str, Any]:
    try:
        with open(request["path"], "rb") as file:
            return prepare(file.read())
    except UnusableError as reason:
        return {"note": f"The picture is not shown: {reason}."}


def _fit(image: Any, data: bytes) -> dict[str, str]:
    from PIL import ImageOps

    width, height = image.size
    if width * height > _MAX_PIXELS:
        raise UnusableError(f"{width}x{height} pixels are too many")
    image.load()
    small = max(width, height) <= _MAX_SIDE
    is_photo = image.format == "JPEG"
    visible = _opaque(_in_eight_bits(image))
    if small and visible is image and image.format == "PNG" and len(data) <= _MAX_BYTES:
        return _encoded(data)
    image = ImageOps.exif_transpose(visible).convert("RGB")
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    data = b"" if is_photo else _saved(image, "PNG")
    for quality in (85, 60, 30):
        if not 0 < len(data) <= _MAX_BYTES:
            data = _saved(image, "JPEG", quality=quality)
    note = f"A picture of {width}x{height} pixels is shown at {image.width}x{image.height}."
    return _encoded(data) if small else {**_encoded(data), "note": note}


def _in_eight_bits(image: Any) -> Any:
    """Spreads the values over all shades. Pillow would turn every value over 255 into white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = image.convert("I").convert("F") if image.mode != "F" else image
    low, high = values.getextrema()
    scale = 255 / ((high - low) or 1)
    return values.point(lambda value: value * scale - low * scale).convert("L")


def _opaque(image: Any) -> Any:
    """Models ignore transparency, so light drawings get a dark background and others white."""
    from PIL import Image, ImageStat

    if "A" not in image.getbands() and "transparency" not in image.info:
        return image
    colours = image.convert("RGBA")
    alpha = colours.getchannel("A")
    if alpha.getextrema()[0] == 255:
        return image
    is_light = alpha.getbbox() and ImageStat.Stat(colours.convert("L"), alpha).mean[0] > _LIGHT
    ground = Image.new("RGBA", image.size, "#303030" if is_light else "white")
    return Image.alpha_composite(ground, colours)


def _saved(image: Any, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def _checked_png(data: bytes) -> bytes:
    """Without Pillow, accepts only a PNG that is complete and already small enough."""
    position, kind = len(_PNG), b""
    while data.startswith(_PNG) and kind != b"IEND":
        end = position + 8 + int.from_bytes(data[position : position + 4], "big")
        if zlib.crc32(data[position + 4 : end]).to_bytes(4, "big") != data[end : end + 4]:
            raise UnusableError("it is damaged")
        position, kind = end + 4, data[position + 4 : position + 8]
    longest = max(int.from_bytes(data[start : start + 4], "big") for start in (16, 20))
    if not kind or longest > _MAX_SIDE or len(data) > _MAX_BYTES:
        raise UnusableError("converting it needs Pillow, which is not installed")
    return data


def _encoded(data: bytes) -> dict[str, str]:
    return {"data": binascii.b2a_base64(data, newline=False).decode()}
