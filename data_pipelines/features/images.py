"""Part images, from a file's bytes to what the encoder reads."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageOps, UnidentifiedImageError

MAX_IMAGE_BYTES = 16 << 20
MAX_IMAGE_SIDE = 4096


@contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as image,
        ):
            if max(image.size) > MAX_IMAGE_SIDE:
                raise ValueError(f"over the limit of {MAX_IMAGE_SIDE:,} pixels a side")
            yield image
    except UnidentifiedImageError:
        raise ValueError("not a PNG or JPEG image") from None
    except Exception as error:  # a damaged image can raise nearly anything
        raise ValueError(str(error) or "damaged") from None


def check_image(content: bytes) -> None:
    """Raise `ValueError`, with the cause, if the image is unusable. A PNG is checked by checksum, not decoded."""
    with _opened(content) as image:
        if image.format == "PNG":
            image.verify()
        else:
            image.load()


def as_grey(content: bytes) -> Image.Image:
    """Decode an image to greyscale, with transparency as white. Raises `ValueError`, with the cause."""
    with _opened(content) as image:
        if image.mode.startswith("I"):  # a 16-bit image, which a plain conversion would clip
            return image.point(lambda value: value / 257).convert("L")
        if image.has_transparency_data:
            return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("L")
        return image.convert("L")


def decode_part(content: bytes, side: int) -> bytes:
    """Decode a part image to `side` by `side` pixels of one byte, inverted so that the background is 0."""
    return ImageOps.invert(as_grey(content).resize((side, side), Image.Resampling.BILINEAR)).tobytes()
