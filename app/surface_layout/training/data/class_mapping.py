"""A user's own classes, mapped to our label codes by a small YAML file."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from surface_layout.core.arrays import Bytes
from surface_layout.errors import DataSetError
from surface_layout.training.data import codes


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataSetError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@dataclass(frozen=True)
class ClassMapping:
    code_of: dict[int, int]  # mask value, or colour as 0xRRGGBB, to label code
    by_colour: bool = False

    @classmethod
    def identity(cls, count: int) -> "ClassMapping":
        return cls({code: code for code in range(count)})

    @classmethod
    def read(cls, path: Path) -> "ClassMapping":
        """Read lines such as `support: [7, 8]` or `sky: ["#4682b4"]`."""
        try:
            # Nodes, not values: loading would read 010 as octal and let a repeated class hide the first.
            root = yaml.compose(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise DataSetError(f"{path} is not valid YAML: {error}") from error
        if not isinstance(root, yaml.MappingNode):
            raise DataSetError(f"{path} must list mask values by class, in lines such as `support: [7, 8]`.")
        code_of: dict[int, int] = {}
        kinds = set()
        for key, values in root.value:
            where = f"{path}, line {key.start_mark.line + 1}"
            name = str(key.value).lower()
            if name not in codes.NAMES:
                raise DataSetError(f"{where}: {key.value!r} is not a class. Use {', '.join(codes.NAMES)}.")
            for node in values.value if isinstance(values, yaml.SequenceNode) else [values]:
                text = str(node.value)
                if not re.fullmatch(r"[0-9]{1,9}|#[0-9a-fA-F]{6}", text):
                    raise DataSetError(f'{where}: {text!r} is neither a whole number nor a quoted colour "#4682b4".')
                kinds.add(text.startswith("#"))
                value = int(text[1:], 16) if text.startswith("#") else int(text)
                if code_of.setdefault(value, codes.NAMES.index(name)) != codes.NAMES.index(name):
                    raise DataSetError(f"{where}: {text} is listed under two classes. Keep one.")
        if len(kinds) != 1:
            raise DataSetError(f"{path} must list either numbers or colours: one kind, and at least one of it.")
        return cls(dict(sorted(code_of.items())), by_colour=kinds.pop())

    def apply(self, mask: Image.Image, where: str) -> Bytes:
        if self.by_colour:
            values = np.asarray(mask.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1])
        elif mask.mode in ("RGB", "RGBA", "LA"):
            rgb = np.asarray(mask.convert("RGB"))
            if (rgb != rgb[..., :1]).any():
                raise DataSetError(f"{where} is a colour image. Give its colours in a class-mapping file (--classes).")
            values = rgb[..., 0]
        else:
            values = np.asarray(mask)
        known = np.array(list(self.code_of))
        place = np.searchsorted(known, values).clip(max=len(known) - 1)
        if (unknown := np.unique(values[known[place] != values])).size:
            shown = ", ".join(f"#{value:06x}" if self.by_colour else str(value) for value in unknown[:5])
            raise DataSetError(
                f"{where} holds values that have no class: {shown}. List them in a class-mapping file "
                "(--classes), under `unlabelled` to ignore them."
            )
        return np.array(list(self.code_of.values()), np.uint8)[place]
