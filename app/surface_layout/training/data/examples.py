"""Photos with their truth, and sets of them."""

import hashlib
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import Photo, read_photo
from surface_layout.core.resampling import Size, size_of
from surface_layout.errors import DataSetError, PhotoError
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.geometry.lens import Lens
from surface_layout.training.data import codes
from surface_layout.training.data.annotations import MaskImage, Shapes
from surface_layout.training.data.class_mapping import ClassMapping

CAMERA_COLUMNS = ("fx", "fy", "cx", "cy", "height_m", "pitch_deg", "roll_deg")
EXPECTED = (
    "Expected images/NAME.jpg and labels/NAME.png, or an export with its images: Roboflow's semantic masks, "
    "CVAT's segmentation masks, LabelMe's JSON, COCO or YOLO segmentation. No XML format is read."
)


@dataclass(frozen=True)
class Example:
    """One photo and where its truth is. Small, so that it is cheap to send to a worker."""

    photo_path: Path
    labels: MaskImage | Shapes | None
    mapping: ClassMapping | None = None
    horizon: tuple[float, ...] | None = None  # rows at the left and right edge
    calibration: tuple[float, ...] | None = None  # in the order of CAMERA_COLUMNS
    terrain: MaskImage | None = None
    indoor: bool = False  # without a terrain image, all ground is floor
    furnished: bool = False  # support that cannot be driven on is furniture tops, and not water or stairs
    held_out: bool | None = None  # where its set says so, by its train and valid folders

    @property
    def name(self) -> str:
        return self.photo_path.stem

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the photo or its truth does; keys the cache and seeds the sampling."""
        settings = repr((self.mapping, self.horizon, self.indoor, self.furnished)).encode()
        truth = [one.content() for one in (self.labels, self.terrain) if one]
        return hashlib.sha256(b"".join([self.photo_path.read_bytes(), *truth, settings])).hexdigest()[:24]

    @property
    def number(self) -> int:
        """Tells this photo's samples from others'."""
        return int(self.fingerprint[:15], 16)

    def camera(self, photo_size: Size) -> Camera | None:
        if not self.calibration:
            return None
        fx, fy, cx, cy, *mount = self.calibration
        return Camera(Lens(photo_size, fx, fy, cx, cy), Pose(*mount))

    def is_held_out(self, share: float) -> bool:
        """By name, so that a photo stays on its side of the split when others are added."""
        return zlib.crc32(self.name.encode()) % 1000 < share * 1000 if self.held_out is None else self.held_out

    def load(self) -> tuple[Photo, Bytes]:
        """The photo, and its label codes at the photo's full size (all 0 if it has none)."""
        photo = self._photo()
        if self.labels is None:
            return photo, np.zeros(photo.size[::-1], np.uint8)
        return photo, _read_codes(self.labels, photo.size, self.mapping or ClassMapping.identity(codes.COUNT))[0]

    def is_painted(self) -> bool:
        return self.labels is not None and not self.labels.paint(self._photo().size).is_blank

    def load_terrain(self, labels: Bytes) -> Bytes:
        """The terrain codes that go with these label codes."""
        size, terrain = size_of(labels), np.zeros_like(labels)
        if self.terrain:
            terrain = _read_codes(self.terrain, size, ClassMapping.identity(len(codes.TERRAIN_ALLOWS)))[0]
        elif self.labels and self.mapping:
            terrain = _read_codes(self.labels, size, self.mapping)[1]
        if self.indoor and not self.terrain:
            terrain[terrain == 0] = codes.FLOOR
        return (labels == codes.GROUND) * terrain

    def _photo(self) -> Photo:
        try:
            return read_photo(self.photo_path)
        except PhotoError as error:
            raise DataSetError(f"{self.photo_path}: {error}") from error


def _read_codes(labels: MaskImage | Shapes, size: Size, mapping: ClassMapping) -> tuple[Bytes, Bytes]:
    return mapping.apply(labels.paint(size), labels.where)


@dataclass(frozen=True)
class DataSet:
    name: str
    examples: tuple[Example, ...]

    def labelled(self) -> DataSet:
        examples = tuple(example for example in self.examples if example.labels is not None)
        if not examples:
            raise DataSetError(f"{self.name} has no labels. {EXPECTED}")
        return replace(self, examples=examples)

    def painted(self) -> DataSet:
        """Without the photos on which nothing is painted."""
        return replace(self, examples=tuple(one for one in self.examples if one.is_painted())).labelled()

    def thinned(self, most: int) -> DataSet:
        """Evenly spread."""
        return replace(self, examples=self.examples[:: -(-len(self.examples) // most)])

    def indoors(self, *, furnished: bool) -> DataSet:
        return replace(self, examples=tuple(replace(one, indoor=True, furnished=furnished) for one in self.examples))

    def split(self, held_out_share: float) -> tuple[DataSet, DataSet]:
        """The photos to learn from, and those held out."""
        kept = tuple(example for example in self.examples if not example.is_held_out(held_out_share))
        held = tuple(example for example in self.examples if example.is_held_out(held_out_share))
        return replace(self, examples=kept), replace(self, examples=held)
