"""The small text files of a set."""

import csv
from collections.abc import Collection
from pathlib import Path

import numpy as np

from surface_layout.errors import DataSetError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataSetError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_table(
    path: Path, columns: tuple[str, ...], photos: Collection[str], positive: Collection[str] = ()
) -> dict[str, tuple[float, ...]]:
    """These columns' numbers by photo; nothing if there is no such file."""
    if not path.is_file():
        return {}
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    lines = [[cell.strip() for cell in cells] for cells in csv.reader(text.splitlines(), delimiter=delimiter)]
    rows = [(number, cells) for number, cells in enumerate(lines, start=1) if any(cells)]
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if any(header.count(column) != 1 for column in ("image", *columns)):
        raise DataSetError(f"{path} must start with the line image,{','.join(columns)}.")
    table: dict[str, tuple[float, ...]] = {}
    for number, cells in rows[1:]:
        row, where = dict(zip(header, cells, strict=False)), f"{path}, line {number}"
        try:
            name, values = row["image"], tuple(float(row[column]) for column in columns)
        except KeyError, ValueError:
            name, values = "", (np.nan,)
        if not np.isfinite(values).all() or any(cells[len(header) :]):
            raise DataSetError(f"{where}: expected a name and numbers such as 231.5, got {cells}.")
        for column in (column for column in positive if values[columns.index(column)] <= 0):
            raise DataSetError(f"{where}: {column} must be above 0.")
        name = name if name in photos else name.rpartition(".")[0] or name
        if name not in photos:
            raise DataSetError(f"{where}: there is no photo named {name!r} in images/.")
        if table.setdefault(name, values) != values:
            raise DataSetError(f"{where}: {name} has two different rows. Keep one.")
    return table
