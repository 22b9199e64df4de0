"""Sets on disk: images/ and labels/, a labelling tool's export, the paper's allimsegs2.mat, or plain photos."""

import io
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from surface_layout.bulk.pictures import Sampling
from surface_layout.bulk.sources import find_sources
from surface_layout.bulk.summary import Summary
from surface_layout.core.files import atomic_file
from surface_layout.core.photo import SUFFIXES, read_photo
from surface_layout.errors import DataSetError
from surface_layout.training.data import codes
from surface_layout.training.data.annotations import MaskImage, Shapes
from surface_layout.training.data.class_mapping import ClassMapping, suggest_mapping
from surface_layout.training.data.examples import CAMERA_COLUMNS, EXPECTED, DataSet, Example
from surface_layout.training.data.exports import Entry, read_export, visible_files
from surface_layout.training.data.text_files import read_table

PAPER_FILE = "allimsegs2.mat"
FRAMES_OF_A_DRIVE = 400  # more would be much alike


def open_data_set(path: Path, mapping_file: Path | None = None) -> DataSet:
    """The set's own classes.yaml comes before `mapping_file`."""
    path = path.resolve()
    name = f"{path.parent.name}/{path.name}"
    if path.is_file() and path.suffix.lower() != ".mat":
        remedy = "Unzip it, and name" if path.suffix.lower() == ".zip" else "Name"
        raise DataSetError(f"{path} is a file. {remedy} the folder that holds the photos and their labels.")
    if path.is_file() or (path / PAPER_FILE).is_file():
        return DataSet(name, tuple(_paper_examples(path if path.is_file() else path / PAPER_FILE)))
    has_masks = any(one.suffix.lower() in SUFFIXES for one in visible_files(path / "labels"))
    entries = [] if has_masks else read_export(path)
    # One folder of an export shares the mapping at the export's top.
    files = [*path.glob("classes.y*ml"), mapping_file, *(path.parent.glob("classes.y*ml") if entries else ())]
    mapping = next((ClassMapping.read(file) for file in files if file), None)
    return DataSet(
        name, tuple(_export_examples(path, entries, mapping) if entries else _folder_examples(path, mapping))
    )


def open_photos(path: Path, cache: Path, topic: str | None = None) -> DataSet:
    """Unlabelled photos, at any depth. Of each recording, a few hundred frames are kept in the cache.

    One that is cut short, as by a flat battery, is reported and gives the frames that it has.
    """
    photos = []
    for source in find_sources([path], cache, Sampling(topic=topic)):
        if source.kind == "photo" and not source.problem:
            photos.append(source.path.resolve())
            continue
        every = -(-source.count() // FRAMES_OF_A_DRIVE)
        for picture in Summary().readable([replace(source, sampling=Sampling(every, topic))]):
            photos.append(cache.resolve() / "frames" / picture.fingerprint[:16] / f"{picture.name.name}.jpg")
            with atomic_file(photos[-1]) as file:
                Image.fromarray(read_photo(picture.content).rgb).save(file, "JPEG", quality=95)
    if not photos:
        raise DataSetError(f"Nothing in {path} could be read.")
    return DataSet(path.resolve().name, tuple(Example(photo, None) for photo in photos))


def _export_examples(folder: Path, entries: list[Entry], mapping: ClassMapping | None) -> list[Example]:
    if mapping is None:
        names = [
            name
            for _, labels, _ in entries
            for name in ([one.name for one in labels.shapes] if isinstance(labels, Shapes) else labels.names.values())
        ]
        raise DataSetError(
            f"{folder} has the classes {', '.join(sorted(set(names)))}. Say what they mean in "
            f"{folder / 'classes.yaml'}, with all that the robot may drive on under `support`. To start from:\n\n"
            + suggest_mapping(names)
        )
    for labels in (entry.labels for entry in entries if isinstance(entry.labels, Shapes)):
        if box := next((one for one in labels.shapes if one.is_box and mapping.is_ground(one.keys)), None):
            raise DataSetError(f"{labels.where} has only a box around {box.name}. Ground needs its outline.")
    is_split = len({entry.held_out for entry in entries}) > 1
    return [Example(photo, labels, mapping, held_out=held if is_split else None) for photo, labels, held in entries]


def _images_by_name(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in (path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES):
        name = unicodedata.normalize("NFC", str(path.relative_to(folder).with_suffix("")))
        if found.setdefault(name, path) != path:
            raise DataSetError(f"{folder} has two files named {name}. Rename or remove one.")
    return found


def _folder_examples(folder: Path, mapping: ClassMapping | None) -> list[Example]:
    photos = _images_by_name(folder / "images")
    if not photos:
        raise DataSetError(f"{folder} has no labelled photos. {EXPECTED}")
    labels, terrains = (
        {name: MaskImage(path, str(path)) for name, path in _images_by_name(folder / part).items()}
        for part in ("labels", "terrain")
    )
    if orphans := sorted(labels.keys() - photos.keys()):
        raise DataSetError(f"{labels[orphans[0]].where} has no photo of the same name in {folder / 'images'}.")
    horizons = read_table(folder / "horizon.csv", ("y_left", "y_right"), photos)
    cameras = read_table(folder / "cameras.csv", CAMERA_COLUMNS, photos, positive=("fx", "fy", "height_m"))
    return [
        Example(path, labels.get(name), mapping, horizons.get(name), cameras.get(name), terrains.get(name))
        for name, path in photos.items()
    ]


def _paper_examples(path: Path) -> list[Example]:
    try:
        entries = np.atleast_1d(loadmat(path, simplify_cells=True)["imsegs"])
    except (LookupError, ValueError, OSError, MatReadError) as error:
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
        labels = MaskImage(png.getvalue(), f"{PAPER_FILE}, entry {photo_path.stem}")
        examples.append(Example(photo_path, labels if mask.any() else None))
    return examples
