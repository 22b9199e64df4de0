"""The folders that labelling tools export, as they come: Roboflow, CVAT, LabelMe, COCO and YOLO."""

import csv
import json
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from surface_layout.core.photo import SUFFIXES
from surface_layout.errors import DataSetError
from surface_layout.training.data.annotations import MaskImage, Shape, Shapes
from surface_layout.training.data.text_files import read_text

Entry = tuple[Path, MaskImage | Shapes]  # a photo and its labels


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
            return entries
    return []


@dataclass
class _Export:
    folder: Path

    def roboflow_masks(self) -> Iterator[Entry]:
        for table in self._named("_classes.csv"):
            names = {
                row[0].strip(): row[-1].strip() for row in list(csv.reader(read_text(table).splitlines()))[1:] if row
            }
            for mask in sorted(table.parent.glob("[!.]*_mask.png")):
                yield self._photo(mask.stem.removesuffix("_mask"), mask), MaskImage(mask, str(mask), names)

    def cvat_masks(self) -> Iterator[Entry]:
        for table in self._named("labelmap.txt"):
            rows = [line.split(":") for line in read_text(table).splitlines() if ":" in line and line[0] != "#"]
            try:
                names = {"#" + bytes(map(int, row[1].split(","))).hex(): row[0] for row in rows}
            except ValueError:
                raise DataSetError(f"{table} must have lines such as floor:128,64,128::") from None
            for mask in visible_files(table.parent / "SegmentationClass"):
                name = mask.relative_to(table.parent / "SegmentationClass").with_suffix("")
                yield self._photo(str(name), mask), MaskImage(mask, str(mask), names)

    def json_files(self) -> Iterator[Entry]:
        for path in (path for path in self._files if path.suffix.lower() == ".json"):
            try:
                document = json.loads(path.read_bytes())
                if isinstance(document, dict) and "shapes" in document:
                    yield self._labelme(path, document)
                elif isinstance(document, dict) and "categories" in document:
                    yield from self._coco(path, document)
            except (ValueError, KeyError, TypeError, IndexError) as error:
                raise DataSetError(f"{path} is not a whole LabelMe or COCO file: {error!r}") from error

    def yolo(self) -> Iterator[Entry]:
        texts = [path for path in self._files if path.suffix == ".txt" and "labels" in path.parts[-3:-1]]
        names = self._yolo_names() if texts else {}
        for path in (path for path in texts if path.name != "classes.txt"):
            shapes = []
            for number, words in enumerate(map(str.split, read_text(path).splitlines()), start=1):
                try:
                    if words and (len(words) < 7 or len(words) % 2 == 0):
                        raise ValueError
                    shapes += [Shape(names[int(one)], int(one), [list(map(float, words[1:]))]) for one in words[:1]]
                except ValueError, KeyError:
                    raise DataSetError(
                        f"{path}, line {number}: expected a listed class and a polygon. Export outlines, not boxes."
                    ) from None
            yield self._photo(path.stem, path), Shapes(shapes, None, str(path))

    def _yolo_names(self) -> dict[int, str]:
        """They lie above the train and valid folders, of which the user may have named one."""
        for folder in (self.folder, self.folder.parent):
            for path in sorted(folder.glob("data*.y*ml")):
                try:
                    names = yaml.load(read_text(path), yaml.BaseLoader)["names"]
                    return {
                        int(n): str(one) for n, one in (names.items() if isinstance(names, dict) else enumerate(names))
                    }
                except yaml.YAMLError, KeyError, TypeError, ValueError:
                    raise DataSetError(f"{path} must list the classes under `names`.") from None
            if (folder / "classes.txt").is_file():
                return dict(enumerate(map(str.strip, read_text(folder / "classes.txt").splitlines())))
        raise DataSetError(f"{self.folder} has YOLO labels, but no data.yaml or classes.txt that names their classes.")

    def _labelme(self, path: Path, document: dict[str, Any]) -> Entry:
        shapes = []
        for shape in document["shapes"]:
            kind, points, name = shape.get("shape_type") or "polygon", np.array(shape["points"], float), shape["label"]
            if kind == "mask":
                shapes.append(Shape(name, patch=(int(points[0, 0]), int(points[0, 1]), shape["mask"])))
                continue
            if kind == "rectangle" and len(points) == 2:
                points = np.column_stack([points[[0, 1, 1, 0], 0], points[[0, 0, 1, 1], 1]])
            elif kind == "circle":
                turn = np.linspace(0, 2 * np.pi, 64)
                points = points[0] + math.dist(*points) * np.column_stack([np.cos(turn), np.sin(turn)])
            elif kind not in ("polygon", "rectangle"):
                raise DataSetError(f"{path} has a {kind}, which has no area. Draw {name!r} as a polygon.")
            shapes.append(Shape(name, polygons=[points.ravel().tolist()]))
        size = document["imageWidth"], document["imageHeight"]
        return self._photo(PureWindowsPath(document["imagePath"]).stem, path), Shapes(shapes, size, str(path))

    def _coco(self, path: Path, document: dict[str, Any]) -> Iterator[Entry]:
        names, shapes = {one["id"]: one["name"] for one in document["categories"]}, defaultdict(list)
        for annotation in document["annotations"]:
            number, area = annotation["category_id"], annotation.get("segmentation")
            if not area:
                raise DataSetError(f"{path} has a box with no outline. Export segmentations, not boxes.")
            runs = area if isinstance(area, dict) else None
            shapes[annotation["image_id"]].append(Shape(names[number], number, [] if runs else area, runs))
        for image in document["images"]:
            name, size = PureWindowsPath(image["file_name"]), (image["width"], image["height"])
            photo = self._photo(name.with_suffix("").as_posix(), path)
            yield photo, Shapes(shapes[image["id"]], size, f"{path}, image {name.name}")

    def _photo(self, name: str, labels: Path) -> Path:
        """Tools keep photos in many places. Of those with this name, it is the one whose path fits best."""
        wanted = Path(name).parts

        def fit(photo: Path) -> tuple[int, int]:
            return len(set(wanted[:-1]) & set(photo.parts)), len(set(labels.parent.parts) & set(photo.parent.parts))

        found = sorted(self._photos.get(unicodedata.normalize("NFC", wanted[-1]), []), key=fit, reverse=True)
        if not found:
            raise DataSetError(
                f"{labels} is for the photo {name}, which is not in {self.folder}. Export the images too."
            )
        if found[1:] and fit(found[0]) == fit(found[1]):
            raise DataSetError(f"{labels} may be for {found[0]} or for {found[1]}. Remove one.")
        return found[0]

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
