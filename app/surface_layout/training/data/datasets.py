"""Labelled photos on disk: label PNGs, a user's semantic masks, or the paper's allimsegs2.mat."""

import csv
import hashlib
import io
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from surface_layout.bulk.sources import find_sources
from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import SUFFIXES, Photo, read_photo, upright
from surface_layout.core.resampling import Size, size_of
from surface_layout.errors import DataSetError, PhotoError
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.geometry.lens import Lens
from surface_layout.training.data import codes
from surface_layout.training.data.class_mapping import ClassMapping, read_text

PAPER_FILE = "allimsegs2.mat"
MAPPING_FILE = "classes.yaml"
_CAMERA_COLUMNS = ("fx", "fy", "cx", "cy", "height_m", "pitch_deg", "roll_deg")


@dataclass(frozen=True)
class Example:
    """One photo and where its truth is. Small, so that it is cheap to send to a worker."""

    photo_path: Path
    labels: Path | bytes | None  # a label image: its file, or its PNG bytes
    mapping: ClassMapping | None = None
    horizon: tuple[float, ...] | None = None  # rows at the left and right edge
    calibration: tuple[float, ...] | None = None  # in the order of _CAMERA_COLUMNS
    terrain: Path | None = None
    indoor: bool = False  # without a terrain image, all ground is floor
    furnished: bool = False  # support that cannot be driven on is furniture tops, and not water or stairs

    @property
    def name(self) -> str:
        return self.photo_path.stem

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the photo or its truth does; keys the cache and seeds the sampling."""
        files = (self.photo_path, self.labels, self.terrain)
        content = (*map(_bytes_of, files), repr((self.mapping, self.horizon, self.indoor, self.furnished)).encode())
        return hashlib.sha256(b"".join(content)).hexdigest()[:24]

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
        return zlib.crc32(self.name.encode()) % 1000 < share * 1000

    def load(self) -> tuple[Photo, Bytes]:
        """The photo, and its label codes at the photo's full size (all 0 if it has none)."""
        try:
            photo = read_photo(self.photo_path)
        except PhotoError as error:
            raise DataSetError(f"{self.photo_path}: {error}") from error
        if self.labels is None:
            return photo, np.zeros(photo.size[::-1], np.uint8)
        where = self.labels if isinstance(self.labels, Path) else f"{PAPER_FILE}, entry {self.name}"
        return photo, _read_codes(
            self.labels, str(where), photo.size, self.mapping or ClassMapping.identity(codes.COUNT)
        )

    def load_terrain(self, labels: Bytes) -> Bytes:
        """The terrain codes that go with these label codes."""
        is_ground = labels == codes.GROUND
        if self.terrain is None:
            return is_ground * np.uint8(codes.FLOOR if self.indoor else 0)
        mapping = ClassMapping.identity(len(codes.TERRAIN_ALLOWS))
        return is_ground * _read_codes(self.terrain, str(self.terrain), size_of(labels), mapping)


def _bytes_of(file: Path | bytes | None) -> bytes:
    return file.read_bytes() if isinstance(file, Path) else file or b""


def _read_codes(file: Path | bytes, where: str, size: Size, mapping: ClassMapping) -> Bytes:
    try:
        mask = upright(Image.open(io.BytesIO(_bytes_of(file))))
    except OSError as error:
        raise DataSetError(f"{where} is not a readable image. Save it again as PNG.") from error
    if mask.size != size:
        raise DataSetError(f"{where} is {mask.size}, but its upright photo is {size}. They must match.")
    return mapping.apply(mask, where)


@dataclass(frozen=True)
class DataSet:
    name: str
    examples: tuple[Example, ...]

    def labelled(self) -> "DataSet":
        examples = tuple(example for example in self.examples if example.labels is not None)
        if not examples:
            raise DataSetError(f"{self.name} has no labels. Put labels/NAME.png beside images/NAME.jpg.")
        return replace(self, examples=examples)

    def indoors(self, *, furnished: bool) -> "DataSet":
        return replace(self, examples=tuple(replace(one, indoor=True, furnished=furnished) for one in self.examples))

    def split(self, held_out_share: float) -> tuple["DataSet", "DataSet"]:
        """The photos to learn from, and those held out."""
        kept = tuple(example for example in self.examples if not example.is_held_out(held_out_share))
        held = tuple(example for example in self.examples if example.is_held_out(held_out_share))
        return replace(self, examples=kept), replace(self, examples=held)


def open_data_set(path: Path, mapping_file: Path | None = None) -> DataSet:
    """Open a folder with images/ and labels/, or the paper's file (or the folder that holds it)."""
    path = path.resolve()
    if path.is_file() or (path / PAPER_FILE).is_file():
        examples = _paper_examples(path if path.is_file() else path / PAPER_FILE)
    else:
        examples = _folder_examples(path, mapping_file)
    return DataSet(f"{path.parent.name}/{path.name}", tuple(examples))


def open_photos(path: Path, skip: Path) -> DataSet:
    """Unlabelled photos, at any depth."""
    photos = [
        source.path.resolve() for source in find_sources([path], skip) if source.kind == "photo" and not source.problem
    ]
    return DataSet(path.resolve().name, tuple(Example(photo, None) for photo in photos))


def _files_by_name(folder: Path, suffixes: frozenset[str]) -> dict[str, Path]:
    # Names that start with a dot are what macOS and editors leave behind.
    files = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in suffixes]
    for name, count in Counter(path.stem for path in files).items():
        if count > 1:
            raise DataSetError(f"{folder} has {count} files named {name}. Rename or remove all but one.")
    return {path.stem: path for path in files}


def _folder_examples(folder: Path, mapping_file: Path | None) -> list[Example]:
    photos = _files_by_name(folder / "images", SUFFIXES)
    if not photos:
        raise DataSetError(f"{folder} has no photos. Expected images/NAME.jpg and labels/NAME.png in it.")
    labels = _files_by_name(folder / "labels", frozenset({".png"}))
    if orphans := sorted(labels.keys() - photos.keys()):
        raise DataSetError(f"{labels[orphans[0]]} has no photo of the same name in {folder / 'images'}.")
    if (folder / MAPPING_FILE).is_file():
        mapping_file = folder / MAPPING_FILE
    mapping = ClassMapping.read(mapping_file) if mapping_file else None
    terrains = _files_by_name(folder / "terrain", frozenset({".png"}))
    horizons = _read_table(folder / "horizon.csv", ("y_left", "y_right"), photos)
    cameras = _read_table(folder / "cameras.csv", _CAMERA_COLUMNS, photos)
    return [
        Example(path, labels.get(name), mapping, horizons.get(name), cameras.get(name), terrains.get(name))
        for name, path in photos.items()
    ]


def _read_table(path: Path, columns: tuple[str, ...], photos: dict[str, Path]) -> dict[str, tuple[float, ...]]:
    """These columns' numbers by photo; nothing if there is no such file."""
    if not path.is_file():
        return {}
    lines = [[cell.strip() for cell in cells] for cells in csv.reader(read_text(path).splitlines())]
    rows = [(number, cells) for number, cells in enumerate(lines, start=1) if any(cells)]
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if any(header.count(column) != 1 for column in ("image", *columns)):
        raise DataSetError(f"{path} must start with the line image,{','.join(columns)} (separated by commas).")
    table: dict[str, tuple[float, ...]] = {}
    for number, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        try:
            name, values = row["image"], tuple(float(row[column]) for column in columns)
        except (KeyError, ValueError):
            name, values = "", (np.nan,)
        if not np.isfinite(values).all() or any(cells[len(header) :]):
            raise DataSetError(f"{path}, line {number}: expected a name and numbers such as 231.5, got {cells}.")
        name = name if name in photos else Path(name).stem
        if name not in photos:
            raise DataSetError(f"{path}, line {number}: there is no photo named {name!r} in images/.")
        if table.setdefault(name, values) != values:
            raise DataSetError(f"{path}, line {number}: {name} has two different rows. Keep one.")
    return table


def _paper_examples(path: Path) -> list[Example]:
    try:
        entries = np.atleast_1d(loadmat(path, simplify_cells=True)["imsegs"])
    except (KeyError, ValueError, OSError, MatReadError) as error:
        raise DataSetError(f"{path} is not in the format of the paper's {PAPER_FILE} ({error}).") from error
    examples = []
    for entry in entries:
        photo_path = path.parent / entry["imname"]
        if not photo_path.is_file():
            raise DataSetError(f"{path} names {entry['imname']}, which is not in the same folder.")
        # Superpixels are numbered from 1, and their labels are our codes 1 to 7.
        mask = np.append(codes.UNLABELLED, entry["labels"]).astype(np.uint8)[entry["segimage"]]
        png = io.BytesIO()
        Image.fromarray(mask).save(png, "PNG", compress_level=1)
        examples.append(Example(photo_path, png.getvalue() if mask.any() else None))
    return examples
