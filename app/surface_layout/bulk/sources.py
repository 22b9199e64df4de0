"""The photos that a command's arguments stand for: files, folders of them, and the frames of videos."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from surface_layout.bulk.outputs import key_of
from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import SUFFIXES
from surface_layout.errors import OptionError, PhotoError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".3gp", ".3g2"}
    | {".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)


@dataclass(frozen=True)
class Picture:
    name: Path  # relative; where its output belongs
    fingerprint: str
    content: bytes | Bytes

    @property
    def number(self) -> int:
        """The fingerprint in 64 bits."""
        return int(self.fingerprint[:16], 16)


@dataclass(frozen=True)
class Source:
    path: Path
    name: Path
    problem: str | None = None  # why it cannot be read, where the search for it already shows that

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def count(self, every: int) -> int:
        """For a video, as its header says."""
        if not self.is_video or self.problem or not find_spec("av"):
            return 1
        from surface_layout.bulk.video import count_frames

        return max(1, -(-count_frames(self.path) // every))

    def pictures(self, every: int) -> Iterator[Picture]:
        if self.problem:
            raise PhotoError(self.problem)
        if not self.is_video:
            content = self.path.read_bytes()
            yield Picture(self.name, hashlib.sha256(content).hexdigest(), content)
            return
        if not find_spec("av"):
            raise PhotoError("Videos need the `video` extra: pip install av.")
        from surface_layout.bulk.video import read_frames

        with self.path.open("rb") as file:
            fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
        for number, rgb in read_frames(self.path, every):
            yield Picture(
                self.name / f"{number:06d}", hashlib.sha256(f"{fingerprint}:{number}".encode()).hexdigest(), rgb
            )


def find_sources(inputs: Sequence[Path], skip: Path) -> list[Source]:
    """A folder gives its photos and videos at any depth, but nothing hidden and nothing under `skip`."""
    sources = []
    for given in inputs:
        sources += _search(given, os.path.realpath(skip)) if given.is_dir() else [Source(given, Path(given.name))]
    if not sources:
        raise OptionError(f"There are no photos or videos in {', '.join(map(str, inputs))}.")
    return sources


def _search(root: Path, skip: str) -> list[Source]:
    """Links are followed, and each folder is searched once. What cannot be read fails alone, later."""
    sources: list[Source] = []
    visited = {skip, os.path.realpath(root)}

    def add(path: Path, problem: str | None) -> None:
        sources.append(Source(path, path.relative_to(root), problem))

    def report(error: OSError) -> None:
        add(Path(error.filename), f"The folder cannot be read: {error.strerror}.")

    for folder, subfolders, files in os.walk(root, onerror=report, followlinks=True):
        # Real folders first, so that their photos keep their own names and not a link's.
        names = sorted(subfolders, key=lambda name: (os.path.islink(Path(folder, name)), name))
        subfolders.clear()
        for name in names:
            if name[0] != "." and (real := os.path.realpath(Path(folder, name))) not in visited:
                visited.add(real)
                subfolders.append(name)
        if key_of(Path(folder)):  # an earlier run's pictures are not photos
            continue
        for path in (Path(folder, name) for name in sorted(files) if name[0] != "."):
            if path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES:
                add(path, None if os.path.isfile(path) else "It is a broken link, a pipe or a device, and not a file.")
    return sources
