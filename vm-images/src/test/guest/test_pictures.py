import base64
import io

import numpy
import pytest
from PIL import Image

from sandbox_runner.pictures import prepare


def shown(image: Image.Image, kind: str = "PNG") -> Image.Image:
    """As a reader sees it who ignores transparency."""
    saved = io.BytesIO()
    image.save(saved, kind)
    data = base64.b64decode(prepare(saved.getvalue())["data"])
    return Image.open(io.BytesIO(data)).convert("RGB").convert("L")


@pytest.mark.parametrize(
    ("dtype", "high", "kind"), [("u2", 60000, "PNG"), (">u2", 4095, "TIFF"), ("f4", 0.5, "TIFF")]
)
def test_deep_values_are_spread_over_all_shades(dtype: str, high: float, kind: str) -> None:
    ramp = numpy.array([[high / 4, high * 5 / 8, high]]).astype(dtype)

    shades = numpy.asarray(shown(Image.fromarray(ramp), kind))[0]

    assert shades.tolist() == pytest.approx([0, 127, 255], abs=1)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("shade", [0, 255])
def test_a_drawing_on_a_transparent_ground_is_visible(mode: str, shade: int) -> None:
    logo = Image.new("RGBA", (2, 1), (shade, shade, shade, 0))
    logo.putpixel((0, 0), (shade, shade, shade, 255))

    darkest, lightest = shown(logo.convert(mode)).getextrema()

    assert lightest - darkest > 150
