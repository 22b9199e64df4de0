"""A scene index on disk: index.json, and the parts that it lists, each a plain array of entries."""

import hashlib
import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from surface_layout.core.arrays import Bytes, Floats, Ints
from surface_layout.errors import ModelError
from surface_layout.models.prior import Prior
from surface_layout.models.segments.similar_scenes import gist
from surface_layout.models.segments.similar_scenes.clustering import largest_cluster
from surface_layout.models.segments.similar_scenes.entry import ENTRY, average
from surface_layout.models.segments.similar_scenes.search import EXACT_UP_TO, ExactSearch, ListSearch
from surface_layout.models.segments.similar_scenes.transfer import evidence, transferred

FORMAT_VERSION = 1
CONTENTS = "index.json"
# Root mean square difference of descriptor bytes. Re-encoded, resized or slightly cropped copies fall below it.
NEAR_DUPLICATE = 9.0
_SPARE_MATCHES = 20  # to take the place of near-duplicates


class Contents(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    parts: dict[str, int] = {}  # entries by file name; a part is named by its SHA-256

    @property
    def version(self) -> str:
        return hashlib.sha256(" ".join(self.parts).encode()).hexdigest()[:12]

    @property
    def search_file(self) -> str | None:
        """Derived from the parts, and named after them, so that a stale one is never used."""
        return f"search-{self.version}.faiss" if sum(self.parts.values()) > EXACT_UP_TO else None


def part_name(entries: np.ndarray) -> str:
    return f"part-{hashlib.sha256(entries.data).hexdigest()[:24]}.npy"


def read_parts(folder: Path) -> tuple[Contents, list[np.ndarray]]:
    """Mapped, not read."""
    try:
        fields = json.loads((folder / CONTENTS).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"The scene index in {folder} has format {fields['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade surface-layout."
            )
        contents = Contents.model_validate(fields)
        parts = [np.load(folder / name, mmap_mode="r", allow_pickle=False) for name in contents.parts]
        for part, (name, count) in zip(parts, contents.parts.items(), strict=True):
            # Reading every byte of a large index would take minutes at each start.
            if part.dtype != ENTRY or len(part) != count or (not contents.search_file and part_name(part) != name):
                raise ValueError(f"{name} is not what {CONTENTS} says")
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise ModelError(
            f"The scene index in {folder} is missing or damaged: {error}. Copy or build it again."
        ) from error
    return contents, parts


class SceneIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        contents, self._parts = read_parts(folder)
        self.version = contents.version
        self._first = np.cumsum([0, *contents.parts.values()])
        if not len(self):
            raise ModelError(f"The scene index in {folder} is empty. Add photos with `surface-layout index`.")
        self._search: ExactSearch | ListSearch
        if not contents.search_file:
            self._search = ExactSearch(np.concatenate([part["descriptor"] for part in self._parts]))
        elif (folder / contents.search_file).is_file():
            self._search = ListSearch(folder / contents.search_file)
        else:
            raise ModelError(f"The scene index in {folder} is unfinished. Run `surface-layout index` on it again.")

    def __len__(self) -> int:
        return int(self._first[-1])

    def prior(self, rgb: Bytes, matches: int, *, transfer: bool) -> Prior:
        descriptor = gist.describe(rgb)
        found = self.matches(descriptor, matches)
        if not transfer or not len(found):
            return prior_of(found)
        distances = _distances(found, descriptor)
        return replace(prior_of(found), evidence=evidence(transferred(rgb, found, distances), self._usual, distances))

    @cached_property
    def _usual(self) -> Floats:
        return average(self._entries(np.arange(0, len(self), 1 + len(self) // 2000))).surfaces

    def matches(self, descriptor: Bytes, count: int) -> np.ndarray:
        """The nearest entries, nearest first, but never the photo itself, a near copy or a mirrored one.

        Serving leaves those out just as training does, so the classifiers meet the prior that they learned from.
        """
        entries = self._entries(np.sort(self._search.nearest(descriptor, count + _SPARE_MATCHES)))
        straight, mirror = (_distances(entries, one) for one in (descriptor, gist.mirrored(descriptor)))
        order = np.argsort(straight, kind="stable")
        return entries[order[np.minimum(straight, mirror)[order] > NEAR_DUPLICATE][:count]]

    def _entries(self, numbers: Ints) -> np.ndarray:
        part = np.searchsorted(self._first, numbers, "right") - 1
        return np.concatenate([self._parts[i][numbers[part == i] - self._first[i]] for i in np.unique(part)])


def _distances(entries: np.ndarray, descriptor: Bytes) -> Floats:
    return np.sqrt(((entries["descriptor"].astype(np.float32) - descriptor) ** 2).mean(axis=1))


def prior_of(matches: np.ndarray) -> Prior:
    """With no match at all, every class is as likely as any other."""
    if not len(matches):
        return average(np.zeros(1, ENTRY))
    return average(matches[largest_cluster(matches["surfaces"].reshape(len(matches), -1).astype(np.float32))])
