"""The photos that a command's arguments stand for: files, folders of them, and the frames of videos."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from surface_layout.bulk.outputs import key_of
from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import SUFFIXES
from surface_layout.errors import OptionError, PhotoError

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"})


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

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def count(self, every: int) -> int:
        """For a video, as its header says."""
        if not self.is_video:
            return 1
        return max(1, -(-int(self._open_video().get(cv2.CAP_PROP_FRAME_COUNT)) // every))

    def pictures(self, every: int) -> Iterator[Picture]:
        if not self.is_video:
            content = self.path.read_bytes()
            yield Picture(self.name, hashlib.sha256(content).hexdigest(), content)
            return
        with self.path.open("rb") as file:
            fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
        video, number = self._open_video(), 0
        while video.grab():
            if number % every == 0:
                decoded, bgr = video.retrieve()
                if not decoded:
                    raise PhotoError(f"The video is damaged at frame {number}.")
                rgb = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
                yield Picture(
                    self.name / f"{number:06d}", hashlib.sha256(f"{fingerprint}:{number}".encode()).hexdigest(), rgb
                )
            number += 1
        if number == 0:
            raise PhotoError("The video has no frame that can be read. Convert it to H.264 in MP4.")

    def _open_video(self) -> cv2.VideoCapture:
        video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # a phone stores its frames unturned
        return video


def find_sources(inputs: Sequence[Path], skip: Path) -> list[Source]:
    """A folder gives its photos and videos at any depth, but nothing hidden and nothing under `skip`."""
    sources, skip = [], skip.resolve()
    for given in inputs:
        if not given.is_dir():
            sources.append(Source(given, Path(given.name)))
            continue
        for folder, subfolders, files in os.walk(given, onerror=_raise):
            subfolders[:] = sorted(
                name for name in subfolders if name[0] != "." and Path(folder, name).resolve() != skip
            )
            if key_of(Path(folder)):  # an earlier run's pictures are not photos
                continue
            paths = [Path(folder, name) for name in sorted(files) if name[0] != "."]
            sources += [Source(p, p.relative_to(given)) for p in paths if p.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES]
    if not sources:
        raise OptionError(f"There are no photos or videos in {', '.join(map(str, inputs))}.")
    return sources


def _raise(error: OSError) -> None:
    raise error
