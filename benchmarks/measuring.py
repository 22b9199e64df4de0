"""The yardstick, the photos, and the clock."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import psutil
from skimage.segmentation import felzenszwalb

from surface_layout.core.photo import read_photo

ONE_CORE = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))


def data_folder() -> Path:
    if "SURFACE_LAYOUT_DATA" not in os.environ:
        sys.exit("Set SURFACE_LAYOUT_DATA to the folder of the data sets.")
    return Path(os.environ["SURFACE_LAYOUT_DATA"])


def york_photos(count: int = 17) -> list[bytes]:
    """640×480 JPEGs."""
    paths = sorted((data_folder() / "york/val/images").iterdir())
    return [path.read_bytes() for path in paths[:: len(paths) // count][:count]]


def milliseconds(work: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **keywords)
    return 1000 * (time.perf_counter() - started)


def median_ms(work: Callable[[Any], object], items: Iterable[Any]) -> float:
    return statistics.median(milliseconds(work, item) for item in items)


def yardstick_ms(photos: Sequence[bytes]) -> float:
    """The paper's first step alone, from the stock library."""
    pixels = [read_photo(photo).rgb for photo in photos]
    return median_ms(lambda rgb: felzenszwalb(rgb, scale=100, sigma=0.5, min_size=100), pixels)


def peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def run_parts(*parts: Callable[[], bool | None]) -> None:
    """Those named on the command line, or all. One that returns False has missed its bound."""
    chosen = [part for part in parts if part.__name__ in sys.argv[1:] or not sys.argv[1:]]
    if missed := [part.__name__ for part in chosen if part() not in (True, None)]:
        sys.exit(f"Missed: {', '.join(missed)}")
