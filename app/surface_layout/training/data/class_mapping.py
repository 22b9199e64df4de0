"""A user's own classes, mapped to our label codes by a small YAML file."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from surface_layout.core.arrays import Bytes
from surface_layout.core.terrain import TERRAINS
from surface_layout.errors import DataSetError
from surface_layout.training.data import codes
from surface_layout.training.data.annotations import BACKGROUND, Painted
from surface_layout.training.data.text_files import read_text

# The label code and the terrain code of each class that a file may name.
_TARGETS = {name: (code, 0) for code, name in enumerate(codes.NAMES)}
_TARGETS |= {name: (codes.GROUND, code) for code, name in enumerate(TERRAINS, start=1)}
# The whole name, so that neither a floor lamp nor a non-drivable area is offered as ground.
_SOUNDS_LIKE_GROUND = re.compile(
    "(floor|ground|road|street|pavement|sidewalk|path|drive?able|free|carpet|rug|grass|lawn)[ _-]?(area|space|tile)?s?"
)


@dataclass(frozen=True)
class ClassMapping:
    targets: dict[str, tuple[int, int]]  # by key, as Painted has them

    @classmethod
    def identity(cls, count: int) -> ClassMapping:
        return cls({str(code): (code, 0) for code in range(count)})

    @classmethod
    def read(cls, path: Path) -> ClassMapping:
        """Read lines such as `support: floor`, `planar: [7, 8]` or `sky: "#4682b4"`."""
        try:
            # Nodes, not values: loading would read 010 as octal and let a repeated class hide the first.
            root = yaml.compose(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise DataSetError(f"{path} is not valid YAML: {error}") from error
        if not isinstance(root, yaml.MappingNode):
            raise DataSetError(f"{path} must list your classes under ours, in lines such as `support: [floor, rug]`.")
        targets: dict[str, tuple[int, int]] = {}
        for name, values in root.value:
            where, target = f"{path}, line {name.start_mark.line + 1}", _TARGETS.get(str(name.value).lower())
            if not target:
                raise DataSetError(f"{where}: {name.value!r} is not a class of ours. Use {', '.join(_TARGETS)}.")
            for key in _keys(values, where):
                if targets.setdefault(key, target) != target:
                    raise DataSetError(f"{where}: {key} is listed under two classes. Keep one.")
        return cls(dict(sorted(targets.items())))

    def apply(self, painted: Painted, where: str) -> tuple[Bytes, Bytes]:
        """The label codes and the terrain codes."""
        found = [self._target(keys) for keys in painted.keys]
        used = np.flatnonzero(np.bincount(painted.classes.ravel()))
        if unknown := list(dict.fromkeys(painted.keys[index][0] for index in used if found[index] is None)):
            colours = ' Write a colour as "#804080" or [[128, 64, 128]], not as three numbers.'
            raise DataSetError(
                f"{where} holds values that have no class: {', '.join(unknown[:5])}. List them in classes.yaml, "
                f"under `unlabelled` to ignore them.{colours if unknown[-1].startswith('#') else ''}"
            )
        labels, terrain = np.array([one or (0, 0) for one in found], np.uint8).T
        return labels[painted.classes], terrain[painted.classes]

    def is_ground(self, keys: tuple[str, ...]) -> bool:
        target = self._target(keys)
        return target is not None and target[0] == codes.GROUND

    def _target(self, keys: tuple[str, ...]) -> tuple[int, int] | None:
        return next((self.targets[key] for key in map(_plain, keys) if key in self.targets), None)


def _keys(values: yaml.Node, where: str) -> Iterator[str]:
    for node in values.value if isinstance(values, yaml.SequenceNode) else [values]:
        parts = [str(part.value) for part in node.value] if isinstance(node, yaml.SequenceNode) else []
        if len(parts) == 3 and all(part.isdecimal() and int(part) < 256 for part in parts):
            yield "#" + bytes(map(int, parts)).hex()
        elif isinstance(node, yaml.ScalarNode) and node.value:
            yield _plain(node.value)
        else:
            raise DataSetError(f'{where}: expected a name, a whole number or a quoted colour such as "#804080".')


def _plain(key: str) -> str:
    key = unicodedata.normalize("NFC", key).strip().lower()
    return str(int(key)) if re.fullmatch("[0-9]{1,9}", key) else key


def suggest_mapping(names: Iterable[str]) -> str:
    """A file to start from."""
    names = sorted({*names, BACKGROUND})
    ground = [name for name in names if _SOUNDS_LIKE_GROUND.fullmatch(name.lower())]
    others = [name for name in names if name not in ground]
    return f"support: {json.dumps(ground, ensure_ascii=False)}\nnot_ground: {json.dumps(others, ensure_ascii=False)}"
