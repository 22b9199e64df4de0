"""The folders that labelling tools export, as they come: Roboflow, CVAT, LabelMe, COCO and YOLO."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple

from surface_layout.core.photo import SUFFIXES
from surface_layout.errors import DataSetError
from surface_layout.training.data import formats
from surface_layout.training.data.annotations import MaskImage, Shapes
from surface_layout.training.data.text_files import read_text

_HELD_OUT = re.compile(r"(val|valid|validation|test)\d*", re.IGNORECASE)


class Entry(NamedTuple):
    photo: Path
    labels: MaskImage | Shapes
    held_out: bool  # the export keeps it for validation or testing


def visible_files(folder: Path) -> list[Path]:
    """At any depth. Names that start with a dot are what macOS and editors leave behind."""
    files = []
    for path in sorted(folder.glob("[!.]*")):
        files += visible_files(path) if path.is_dir() else [path]
    return files


def read_export(folder: Path) -> list[Entry]:
    """Nothing if the folder is no tool's export."""
    export = _Export(folder)
    for reader in (export.roboflow_masks, export.cvat_masks, export.json_files, export.yolo):
        if entries := list(reader()):
            _check_labelled_once(entries)
            return entries
    return []


def _check_labelled_once(entries: list[Entry]) -> None:
    """One of two files may hold a model's polygons, from before they were corrected."""
    sources: dict[Path, str] = {}
    for photo, labels, _ in entries:
        if (first := sources.setdefault(photo, labels.where)) != labels.where:
            raise DataSetError(f"{photo} is labelled in {first} and in {labels.where}. Remove one of those files.")


@dataclass
class _Export:
    folder: Path

    def roboflow_masks(self) -> Iterator[Entry]:
        for table in self._named("_classes.csv"):
            names = formats.roboflow_names(table)
            for mask in sorted(table.parent.glob("[!.]*_mask.png")):
                photo = self._photo(mask.with_stem(mask.stem.removesuffix("_mask")), mask)
                yield self._entry(photo, MaskImage(mask, str(mask), names))

    def cvat_masks(self) -> Iterator[Entry]:
        for table in self._named("labelmap.txt"):
            names, masks = formats.cvat_names(table), table.parent / "SegmentationClass"
            lists = visible_files(table.parent / "ImageSets/Segmentation")
            subsets = {name: path.stem for path in lists for name in read_text(path).splitlines()}
            for mask in visible_files(masks):
                subset = subsets.get(mask.relative_to(masks).with_suffix("").as_posix(), "")
                yield self._entry(self._photo(mask, mask), MaskImage(mask, str(mask), names), subset)

    def json_files(self) -> Iterator[Entry]:
        for path in (path for path in self._files if path.suffix.lower() == ".json"):
            try:
                yield from self._json_file(path)
            except (ValueError, KeyError, TypeError, IndexError) as error:
                raise DataSetError(f"{path} is not a whole LabelMe or COCO file: {error!r}") from error

    def yolo(self) -> Iterator[Entry]:
        names_for = cache(self._yolo_names)
        for path in self._files:
            if path.suffix == ".txt" and path.name != "classes.txt" and "labels" in self._folders(path):
                shapes = formats.yolo_shapes(path, names_for(path.parent))
                yield self._entry(self._photo(path, path), Shapes(shapes, None, str(path)))

    def _yolo_names(self, labels: Path) -> dict[int, str]:
        """They lie above the train and valid folders, of which the user may have named one."""
        for folder in (folder for folder in labels.parents if folder.is_relative_to(self.folder.parent)):
            for path in sorted(folder.glob("[!.]*.y*ml"), key=lambda path: (path.stem != "data", path)):
                if names := formats.yolo_names(path):
                    return names
            if (folder / "classes.txt").is_file():
                return dict(enumerate(map(str.strip, read_text(folder / "classes.txt").splitlines())))
        raise DataSetError(f"{self.folder} has YOLO labels, but no data.yaml or classes.txt that names their classes.")

    def _json_file(self, path: Path) -> Iterator[Entry]:
        """Tools write other JSON files too, such as Label Studio's notes."""
        match document := json.loads(path.read_bytes()):
            case {"shapes": shapes}:
                size, photo = (document["imageWidth"], document["imageHeight"]), document["imagePath"]
                labels = Shapes([formats.labelme_shape(shape, path) for shape in shapes], size, str(path))
                yield self._entry(self._photo(PureWindowsPath(photo), path), labels)
            case {"images": images, "categories": categories}:
                names, shapes = {one["id"]: one["name"] for one in categories}, defaultdict(list)
                for annotation in document["annotations"]:
                    shapes[annotation["image_id"]].append(formats.coco_shape(annotation, names))
                subset = path.stem.rpartition("_")[2]  # as in instances_val.json
                for image in images:
                    name, drawn = PureWindowsPath(image["file_name"]), shapes[image["id"]]
                    size = image["width"], image["height"]  # with nothing drawn, Label Studio may not know it
                    labels = Shapes(drawn, size if drawn else None, f"{path}, image {name.name}")
                    yield self._entry(self._photo(name, path, subset), labels, subset)

    def _entry(self, photo: Path, labels: MaskImage | Shapes, subset: str = "") -> Entry:
        return Entry(photo, labels, any(map(_HELD_OUT.fullmatch, (*self._folders(photo), subset))))

    def _photo(self, like: PurePath, labels: Path, subset: str = "") -> Path:
        """Tools keep photos in many places, and names repeat. It is the one whose path is most like this one."""
        folders = like.parent.relative_to(self.folder).parts if like.is_relative_to(self.folder) else like.parent.parts

        def fit(photo: Path) -> tuple[int, int, bool]:
            own = self._folders(photo)
            same_end = sum(own[-count:] == folders[-count:] for count in range(1, min(len(own), len(folders)) + 1))
            return same_end, len({*folders, *self._folders(labels), subset} & set(own)), photo.suffix == like.suffix

        found = self._photos.get(unicodedata.normalize("NFC", like.stem))
        if not found:
            raise DataSetError(
                f"{labels} is for the photo {like.stem}, which is not in {self.folder}. Export the images too."
            )
        best = max(found, key=lambda photo: (fit(photo), -len(photo.parts)))
        root = best.parents[fit(best)[0]]
        for other in (other for other in found if other != best and fit(other) == fit(best)):
            # One that lies deeper under the same root would have been named with its further folders.
            if len(other.parts) == len(best.parts) or root not in other.parents:
                raise DataSetError(f"{labels} may be for {best} or for {other}. Remove one.")
        return best

    def _folders(self, path: Path) -> tuple[str, ...]:
        return path.parent.relative_to(self.folder).parts

    def _named(self, name: str) -> list[Path]:
        return [path for path in self._files if path.name == name]

    @cached_property
    def _files(self) -> list[Path]:
        return visible_files(self.folder)

    @cached_property
    def _photos(self) -> dict[str, list[Path]]:
        photos = defaultdict(list)
        for path in self._files:
            if path.suffix.lower() in SUFFIXES and not {"SegmentationClass", "SegmentationObject"} & set(path.parts):
                photos[unicodedata.normalize("NFC", path.stem)].append(path)
        return photos
