"""What somebody painted on a photo, in their own classes: a mask image, or shapes."""

import base64
import io
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from surface_layout.core.arrays import Ints
from surface_layout.core.photo import upright
from surface_layout.core.resampling import Size
from surface_layout.errors import DataSetError

BACKGROUND = "background"  # what nobody painted


@dataclass(frozen=True)
class Painted:
    """A class mapping may call a class by any of its keys: its name, its number, or its colour as #rrggbb."""

    classes: Ints  # (h, w): indices into `keys`
    keys: list[tuple[str, ...]]

    @property
    def is_blank(self) -> bool:
        return all(BACKGROUND in keys for keys in self.keys)


@dataclass(frozen=True)
class MaskImage:
    file: Path | bytes = field(repr=False)
    where: str = field(repr=False)
    names: dict[str, str] = field(default_factory=dict)  # by number or colour, where the export gives them

    def content(self) -> bytes:
        return (self.file.read_bytes() if isinstance(self.file, Path) else self.file) + repr(self).encode()

    def paint(self, size: Size) -> Painted:
        try:
            with Image.open(self.file if isinstance(self.file, Path) else io.BytesIO(self.file)) as stored:
                if stored.format == "JPEG":
                    raise DataSetError(f"{self.where} is a JPEG, whose compression spoils a mask. Export it as PNG.")
                mask = upright(stored)
        except OSError as error:
            raise DataSetError(f"{self.where} is not a readable image. Save it again as PNG.") from error
        _check_size(self.where, mask.size, size)
        is_numbered = len(mask.getbands()) == 1
        pixels = np.asarray(mask).astype(np.int32) if is_numbered else _packed(mask)
        values = np.unique(pixels)
        classes = np.searchsorted(values, pixels).astype(np.int32)
        colours = np.zeros(len(values), int)
        colours[classes] = _packed(mask)
        keys = []
        for value, colour in zip(values.tolist(), colours.tolist(), strict=True):
            # A grey colour counts as its number, because some tools save numbers as RGB.
            numbers = [value] if is_numbered else [value & 255] if value == (value & 255) * 0x10101 else []
            own = (*map(str, numbers), f"#{colour:06x}")
            names = [self.names[key] for key in own if key in self.names][:1] or [BACKGROUND] * (value == 0)
            keys.append((*names, *own) if self.names else (*own, *names))
        return Painted(classes, keys)


@dataclass(frozen=True)
class Shape:
    name: str
    number: int | None = None
    polygons: list[list[float]] = field(default_factory=list)  # each x, y, x, y and so on
    runs: dict[str, Any] | None = None  # COCO's run-length encoding
    patch: tuple[int, int, str] | None = None  # LabelMe's mask: its left, its top, and a PNG in base64
    is_box: bool = False  # it only bounds the thing, and so holds some of what is around it

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.name,) if self.number is None else (self.name, str(self.number))

    def area(self, size: Size, scale: tuple[float, float]) -> np.ndarray:
        inside = np.zeros(size[::-1], np.uint8)
        for polygon in self.polygons:  # one at a time: drawn together, their overlap would be a hole
            cv2.fillPoly(inside, [np.rint(np.reshape(polygon, (-1, 2)) * scale).astype(np.int32)], (1,))
        if self.runs:
            from pycocotools import mask as coco

            _check_size("its mask", tuple(self.runs["size"][::-1]), size)
            is_plain = isinstance(self.runs["counts"], list)
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its own, with NumPy 2
                inside |= coco.decode(coco.frPyObjects(self.runs, *size[::-1]) if is_plain else self.runs)
        if self.patch:
            canvas = Image.new("L", size)
            canvas.paste(Image.open(io.BytesIO(base64.b64decode(self.patch[2]))).convert("L"), self.patch[:2])
            inside |= np.asarray(canvas) > 0
        return inside > 0


@dataclass(frozen=True)
class Shapes:
    shapes: list[Shape]
    size: Size | None  # of the photo that they were drawn on; None if they are in shares of it
    where: str = field(repr=False)

    def content(self) -> bytes:
        return repr(self).encode()

    def paint(self, size: Size) -> Painted:
        """Smaller shapes lie on top, as a box does that is drawn inside the floor."""
        _check_size(self.where, self.size or size, size)
        try:
            areas = [np.flatnonzero(shape.area(size, (1, 1) if self.size else size)) for shape in self.shapes]
        except (ValueError, KeyError, TypeError, OSError, DataSetError) as error:
            raise DataSetError(f"{self.where} has a shape that cannot be drawn: {error}") from error
        classes = np.zeros(size[::-1], np.int32)
        for index in np.argsort([-len(area) for area in areas], kind="stable"):
            classes.flat[areas[index]] = index + 1
        return Painted(classes, [(BACKGROUND,), *(shape.keys for shape in self.shapes)])


def _packed(image: Image.Image) -> Ints:
    return np.asarray(image.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _check_size(where: str, found: tuple[int, ...], size: Size) -> None:
    if found != size:
        raise DataSetError(
            f"{where} is for {found[0]}x{found[1]}, and its upright photo is {size[0]}x{size[1]}. They must match."
        )
