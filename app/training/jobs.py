"""What training's jobs share: a cache, so that a run can resume, and the model that they work with."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from app.files import atomic_file
from app.store import read_model, save_model
from app.vision.model import Model

Arrays = dict[str, np.ndarray]


def digest(*parts: object) -> str:
    content = (part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"\0".join(content)).hexdigest()[:24]


@contextmanager
def shared_with_workers(model: Model) -> Iterator[Path]:
    """A folder from which each worker reads the model once, so that it need not travel with every task."""
    with tempfile.TemporaryDirectory() as scratch:
        save_model(model, Path(scratch, "model"), link_index=True)
        yield Path(scratch, "model")


@lru_cache(maxsize=1)
def model_in_worker(folder: Path) -> Model:
    return read_model(folder)


@dataclass
class Cache:
    """Plain arrays on disk, under a key made of everything that they depend on."""

    folder: Path

    def __post_init__(self) -> None:
        self.folder = self.folder.resolve()  # a reused worker process may have another working folder

    def path(self, stage: str, *key: object) -> Path:
        return self.folder / stage / digest(*key)

    def arrays(self, stage: str, key: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
        path = self.path(stage, *key)
        if path.exists():
            with np.load(path, allow_pickle=False) as stored:
                return dict(stored)
        arrays: dict[str, Any] = compute()
        with atomic_file(path) as file:
            np.savez(file, **arrays)
        return arrays
