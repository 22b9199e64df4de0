"""How each labelling tool writes its classes and its shapes."""

import csv
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike

from surface_layout.errors import DataSetError
from surface_layout.training.data.annotations import Shape
from surface_layout.training.data.text_files import read_text


def roboflow_names(table: Path) -> dict[str, str]:
    return {row[0].strip(): row[-1].strip() for row in list(csv.reader(read_text(table).splitlines()))[1:] if row}


def cvat_names(table: Path) -> dict[str, str]:
    """By colour; or, for a class that has none, by its place in the list."""
    rows = [line.rsplit(":", 3) for line in read_text(table).splitlines() if ":" in line and line[0] != "#"]
    names: dict[str, str] = {}
    for number, (name, colour, *_) in enumerate(rows):
        try:
            key = "#" + bytes(map(int, colour.split(","))).hex() if colour else str(number)
        except ValueError:
            raise DataSetError(f"{table} must have lines such as floor:128,64,128::") from None
        if names.setdefault(key, name) != name:
            raise DataSetError(f"{table} gives {names[key]} and {name} the same colour. Change one, and export again.")
    return names


def yolo_names(path: Path) -> dict[int, str]:
    """Nothing if it is some other YAML file."""
    if not re.search("^names *:", text := read_text(path), re.MULTILINE):
        return {}
    try:
        names = yaml.load(text, yaml.BaseLoader)["names"]
        return {int(n): str(one) for n, one in (names.items() if isinstance(names, dict) else enumerate(names))}
    except yaml.YAMLError, KeyError, TypeError, ValueError:
        raise DataSetError(f"{path} must list the classes under `names`.") from None


def yolo_shapes(path: Path, names: dict[int, str]) -> list[Shape]:
    shapes = []
    for line, words in enumerate(map(str.split, read_text(path).splitlines()), start=1):
        if not words:
            continue
        try:
            number, points = int(words[0]), np.array(words[1:], float).reshape(-1, 2)
            if len(points) < 2:
                raise ValueError
            is_box = len(points) == 2  # its centre and its size
            outline = _rectangle(points[0] - points[1] / 2, points[0] + points[1] / 2) if is_box else points
            shapes.append(Shape(names[number], number, [outline.ravel().tolist()], is_box=is_box))
        except ValueError, KeyError:
            raise DataSetError(f"{path}, line {line}: expected a listed class and a polygon.") from None
    return shapes


def labelme_shape(shape: dict[str, Any], path: Path) -> Shape:
    kind, points, name = shape.get("shape_type") or "polygon", np.array(shape["points"], float), shape["label"]
    if kind == "mask":
        return Shape(name, patch=(int(points[0, 0]), int(points[0, 1]), shape["mask"]))
    if kind == "rectangle" and len(points) == 2:
        points = _rectangle(*points)
    elif kind == "circle":
        turn = np.linspace(0, 2 * np.pi, 64)
        points = points[0] + math.dist(*points) * np.column_stack([np.cos(turn), np.sin(turn)])
    elif kind not in ("polygon", "rectangle", "oriented_rectangle"):
        raise DataSetError(f"{path} has a {kind}, which has no area. Draw {name!r} as a polygon.")
    return Shape(name, polygons=[points.ravel().tolist()])


def coco_shape(annotation: dict[str, Any], names: dict[int, str]) -> Shape:
    number, area = annotation["category_id"], annotation.get("segmentation")
    if not area:
        corner, size = np.array(annotation["bbox"], float).reshape(2, 2)
        return Shape(names[number], number, [_rectangle(corner, corner + size).ravel().tolist()], is_box=True)
    return Shape(names[number], number, runs=area) if isinstance(area, dict) else Shape(names[number], number, area)


def _rectangle(corner: ArrayLike, opposite: ArrayLike) -> np.ndarray:
    x, y = np.transpose([corner, opposite])
    return np.column_stack([x[[0, 1, 1, 0]], y[[0, 0, 1, 1]]])
