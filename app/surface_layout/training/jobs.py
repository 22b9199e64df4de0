"""What training's jobs share: a cache, so that a run can resume, and the model that they work with."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from surface_layout.core.files import atomic_file
from surface_layout.core.hardware import Hardware
from surface_layout.models.model import Model
from surface_layout.models.predictor import Predictor
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.models.store import open_predictor, read_model, save_model

Arrays = dict[str, np.ndarray]
# There is a worker for each core. On a GPU, each would take memory that training needs.
ONE_CORE = Hardware(device="cpu")


@cache
def code_version() -> str:
    """Of the whole package: any list of the files that a result depends on would soon miss one."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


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
def model_in_worker(folder: Path) -> SegmentsModel:
    """It may be half trained."""
    return SegmentsModel.of(read_model(folder), ONE_CORE)


@lru_cache(maxsize=2)  # a model and its teacher
def predictor_in_worker(folder: Path) -> Predictor:
    return open_predictor(read_model(folder), ONE_CORE)


@dataclass
class Cache:
    """Plain arrays on disk, under a key made of everything that they depend on, the code included."""

    folder: Path

    def __post_init__(self) -> None:
        self.folder = self.folder.resolve()  # a reused worker process may have another working folder

    def path(self, stage: str, *key: object) -> Path:
        return self.folder / stage / digest(code_version(), *key)

    def arrays(self, stage: str, key: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
        path = self.path(stage, *key)
        if path.exists():
            with np.load(path, allow_pickle=False) as stored:
                return dict(stored)
        arrays: dict[str, Any] = compute()
        with atomic_file(path) as file:
            np.savez(file, **arrays)
        return arrays
