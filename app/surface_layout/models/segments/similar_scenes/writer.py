"""Adding to a scene index. It is whole after every step, so a stopped run loses only its last few photos."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from surface_layout.core.files import atomic_file, write_atomically
from surface_layout.errors import ModelError
from surface_layout.models.segments.similar_scenes.index import CONTENTS, Contents, part_name, read_parts
from surface_layout.models.segments.similar_scenes.search import ListSearch

SAVE_EVERY = 256
PART_SIZE = 16_384  # each part is an open file while the index is in use


class IndexWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._contents, parts = read_parts(folder)
        self.sources = {source for part in parts for source in part["source"].tolist()}
        self._unsaved: list[np.ndarray] = []

    def add(self, entries: np.ndarray) -> None:
        self._unsaved.append(entries)
        if sum(map(len, self._unsaved)) >= SAVE_EVERY:
            self.save()

    def save(self) -> None:
        if not any(map(len, self._unsaved)):
            return
        parts = dict(self._contents.parts)
        replaced = next(reversed(parts), None)
        if replaced and parts[replaced] < PART_SIZE:
            del parts[replaced]
            entries = np.concatenate([np.load(self._folder / replaced), *self._unsaved])
        else:
            replaced, entries = None, np.concatenate(self._unsaved)
        name = part_name(entries)
        with atomic_file(self._folder / name) as file:
            np.save(file, entries)
        contents = Contents(parts=parts | {name: len(entries)})
        write_atomically(self._folder / CONTENTS, contents.model_dump_json(indent=2).encode())
        self._contents, self._unsaved = contents, []
        if replaced:
            (self._folder / replaced).unlink()

    def finish(self) -> None:
        """Build the search lists of a large index."""
        name = self._contents.search_file
        if name and not (self._folder / name).exists():
            draft = self._folder / ".search.partial"
            ListSearch.build([part["descriptor"] for part in read_parts(self._folder)[1]], draft)
            draft.rename(self._folder / name)
        for stale in self._folder.glob("search-*.faiss"):
            if stale.name != name:
                stale.unlink()


@contextmanager
def writing_to(folder: Path) -> Iterator[IndexWriter]:
    """Opens the index in `folder`, or starts one."""
    if not (folder / CONTENTS).exists() and any(folder.glob("[!.]*")):
        raise ModelError(f"{folder} exists and is not a scene index. Choose a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ModelError(f"Another run is adding to the index in {folder}. Wait for it to end.") from None
        if not (folder / CONTENTS).exists():
            write_atomically(folder / CONTENTS, Contents().model_dump_json(indent=2).encode())
        writer = IndexWriter(folder)
        try:
            yield writer
        finally:
            writer.save()
        writer.finish()
