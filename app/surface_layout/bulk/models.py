"""A model for worker processes: small to send with every task, and loaded once in each."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from surface_layout.core.hardware import Hardware
from surface_layout.errors import ModelError
from surface_layout.models.predictor import Predictor
from surface_layout.models.store import open_model, open_predictor


@dataclass(frozen=True)
class ModelChoice:
    name: str  # or its folder
    version: str
    index: Path | None
    hardware: Hardware

    @classmethod
    def of(cls, name: str, index: Path | None = None, hardware: Hardware | None = None) -> ModelChoice:
        return cls(name, open_model(name, index).version, index, hardware or Hardware())

    def predictor(self) -> Predictor:
        return _load(self)


@lru_cache(maxsize=1)
def _load(choice: ModelChoice) -> Predictor:
    model = open_model(choice.name, choice.index)
    if model.version != choice.version:
        raise ModelError(
            f"A worker has another version of the model {model.name}. Install the same release everywhere."
        )
    return open_predictor(model, choice.hardware)
