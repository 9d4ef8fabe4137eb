"""Reads pictures and animations, and converts them to a format that every model accepts."""

import struct
import warnings
from io import BytesIO

from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from skillvigil.common.text import pluralize
from skillvigil.documents import limits
from skillvigil.documents.content import Content, Picture
from skillvigil.documents.formats import Format
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker.errors import Damaged, Unreadable, describe_error, require_at_most

_MAX_PNG_BYTES = 300_000  # bytes; a photograph is far smaller as a JPEG
_BACKGROUNDS = (255, 128, 0)  # levels of grey, in order of preference
_MIN_CONTRAST = 24  # a pixel closer than this many grey levels to the background is hidden


def read(job: ReadRequest, data: bytes) -> Content:
    Image.MAX_IMAGE_PIXELS = limits.MAX_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        # Only this format's decoder: some of Pillow's others start programs.
        with Image.open(BytesIO(data), formats=[job.format.name]) as image:
            image.verify()
        with Image.open(BytesIO(data), formats=[job.format.name]) as image:
            content = _read_frames(job, image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Unreadable(f"is past the limit of {limits.MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise Damaged("its header is not valid") from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, TypeError, struct.error) as error:
        raise Damaged(describe_error(error)) from None
    # Pillow does not notice that an animation is truncated.
    if job.format is Format.GIF and not data.rstrip(b"\0\r\n ").endswith(b";"):
        raise Damaged("its end is missing")
    return content


def evenly_spaced(total: int, wanted: int) -> set[int]:
    """Returns up to `wanted` indexes, including the first and the last."""
    wanted = min(wanted, total)
    return {step * (total - 1) // max(wanted - 1, 1) for step in range(wanted)}


def as_picture(image: Image.Image, label: str) -> Picture:
    image = _as_rgba(ImageOps.exif_transpose(image))
    image.thumbnail((limits.PICTURE_SIDE, limits.PICTURE_SIDE))
    flat = Image.new("RGB", image.size, (_choose_background(image),) * 3)
    flat.paste(image, mask=image)
    png, jpeg = BytesIO(), BytesIO()
    flat.save(png, "PNG")
    if png.tell() <= _MAX_PNG_BYTES:
        return Picture(label, "image/png", png.getvalue())
    flat.save(jpeg, "JPEG", quality=85)
    return Picture(label, "image/jpeg", jpeg.getvalue())


def _read_frames(job: ReadRequest, image: Image.Image) -> Content:
    # A camera's JPEG may hold a preview as a second frame.
    total = 1 if job.format is Format.JPEG else getattr(image, "n_frames", 1)
    noun = "page" if job.format is Format.TIFF else "frame"
    require_at_most(total, limits.MAX_PAGES, f"{noun}s")
    require_at_most(total * image.width * image.height, limits.MAX_TOTAL_PIXELS, f"pixels in all {noun}s")
    facts = [job.format.value, f"{image.width}x{image.height}"]
    loops = image.info.get("loop")
    shown = evenly_spaced(total, job.pictures)
    pictures = []
    milliseconds = 0.0
    transparent = False
    for index, frame in zip(range(total), ImageSequence.Iterator(image), strict=False):
        frame.load()  # decode every frame, to detect damage in those that are not shown
        milliseconds += frame.info.get("duration") or 0
        if index == 0 and frame.has_transparency_data:
            transparent = any(frame.convert("RGBA").getchannel("A").histogram()[:255])
        if index in shown:
            pictures.append(as_picture(frame, f"{noun} {index + 1} of {total}" if total > 1 else ""))
    if total > 1:
        facts.append(pluralize(total, noun))
    if total > 1 and noun == "frame":
        facts += [f"{round(milliseconds / 1000, 2):g} s", "loops" if loops == 0 else "does not loop forever"]
    if transparent:
        facts.append("transparent (shown on a plain background)")
    return Content("picture", ", ".join(facts), None, tuple(pictures))


def _as_rgba(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to white
        image = image.convert("F")
        brightest = image.getextrema()[1]
        assert isinstance(brightest, float)
        white = next((top for top in (1, 255, 65535) if brightest <= top), brightest)
        image = image.point(lambda level: level * (255 / white)).convert("L")
    return image.convert("RGBA")


def _choose_background(image: Image.Image) -> int:
    """Returns the grey level that hides the least of the picture. White would hide a white logo."""
    levels = image.convert("L").histogram(mask=image.getchannel("A"))
    negligible = sum(levels) // 200

    def hidden(grey: int) -> int:
        return max(sum(levels[max(grey - _MIN_CONTRAST, 0) : grey + _MIN_CONTRAST]), negligible)

    return min(_BACKGROUNDS, key=hidden)
