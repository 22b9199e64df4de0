"""The pictures that a command's arguments stand for: photos, folders of them, videos, bags and live cameras."""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from surface_layout.bulk.outputs import key_of
from surface_layout.bulk.pictures import Frame, Picture, Sampling
from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import SUFFIXES
from surface_layout.errors import OptionError, PhotoError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".3gp", ".3g2"}
    | {".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
BAG_SUFFIXES = frozenset({".mcap", ".db3"})


@dataclass(frozen=True)
class Source:
    path: Path  # for a stream, its address without any password
    name: Path
    problem: str | None = None  # why it cannot be read, where the search for it already shows that
    address: str | None = field(default=None, repr=False)  # of a live camera
    sampling: Sampling = field(default_factory=Sampling)

    @property
    def kind(self) -> Literal["photo", "video", "bag", "live"]:
        suffix = self.path.suffix.lower()
        if self.address:
            return "live"
        if suffix in BAG_SUFFIXES or _is_bag(self.path):
            return "bag"
        return "video" if suffix in VIDEO_SUFFIXES else "photo"

    @cached_property
    def fingerprint(self) -> str:
        """Of its content. A live camera never shows the same twice."""
        if self.address:
            return str(time.time_ns())
        digests = []
        for path in sorted(filter(Path.is_file, self.path.iterdir())) if self.path.is_dir() else [self.path]:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return "".join(digests) + (self.sampling.topic or "" if self.kind == "bag" else "")

    def count(self) -> int:
        """How many pictures to expect."""
        if self.kind in ("photo", "live") or self.problem or not find_spec("av"):
            return self.sampling.frames or 1 if self.kind == "live" else 1
        from surface_layout.bulk import bags, video

        count = bags.count_frames(self.path, self.sampling) if self.kind == "bag" else video.count_frames(self.path)
        return min(max(1, -(-count // self.sampling.every)), self.sampling.frames or count or 1)

    def pictures(self) -> Iterator[Picture]:
        if self.problem:
            raise PhotoError(self.problem)
        if self.kind == "photo":
            content = self.path.read_bytes()
            yield Picture(self.name, hashlib.sha256(content).hexdigest(), content)
            return
        for frame, pixels in islice(self._frames(), self.sampling.frames):
            fingerprint = hashlib.sha256(f"{self.fingerprint}:{frame.number}".encode()).hexdigest()
            yield Picture(self.name / f"{frame.number:06d}", fingerprint, pixels, frame)

    def _frames(self) -> Iterator[tuple[Frame, bytes | Bytes]]:
        if not (find_spec("av") and find_spec("rosbags")):
            raise PhotoError("Videos, bags and cameras need the `video` extra: pip install av rosbags.")
        from surface_layout.bulk import bags, live, video

        if self.address:
            return live.read_frames(self.address, self.sampling.every)
        if self.kind == "bag":
            return bags.read_frames(self.path, self.sampling)
        return video.read_frames(self.path, self.sampling.every)


def find_sources(inputs: Sequence[Path | str], skip: Path, sampling: Sampling | None = None) -> list[Source]:
    """A folder gives its photos and recordings at any depth, but nothing hidden and nothing under `skip`."""
    sources = []
    for given in inputs:
        path = Path(given)
        if str(given).lower().startswith(("rtsp://", "rtsps://")):
            host = urlsplit(str(given)).netloc.rpartition("@")[2]
            sources.append(Source(Path(host), Path(re.sub(r"[^\w.]", "-", f"rtsp-{host}")), address=str(given)))
        elif path.is_char_device():
            sources.append(Source(path, Path(path.name), address=str(path.resolve())))
        elif path.is_dir() and not _is_bag(path):
            sources += _search(path, os.path.realpath(skip))
        elif path.exists():
            sources.append(Source(path, Path(Path(os.path.abspath(path)).name)))
        else:
            raise OptionError(f"{given} does not exist. A camera is given as /dev/video0, and a stream as rtsp://….")
    if not sources:
        raise OptionError(f"There are no photos or videos in {', '.join(map(str, inputs))}.")
    return [replace(source, sampling=sampling or Sampling()) for source in sources]


def _is_bag(folder: Path) -> bool:
    has_metadata = os.path.isfile(folder / "metadata.yaml")
    return has_metadata and any(BAG_SUFFIXES.intersection(path.suffixes) for path in folder.iterdir())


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
        if _is_bag(Path(folder)):
            add(Path(folder), None)
            continue
        for path in (Path(folder, name) for name in sorted(files, key=_by_number) if name[0] != "."):
            if path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES | {".mcap"}:
                add(path, None if os.path.isfile(path) else "It is a broken link, a pipe or a device, and not a file.")
    return sources


def _by_number(name: str) -> list[str | int]:
    """So that frame2 comes before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))]
