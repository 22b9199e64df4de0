"""A trained model in memory: a manifest and the files that it lists."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from surface_layout.models.manifest import Manifest, Parameters
from surface_layout.models.prior import SceneCollection

MOMENTS = "moments.npz"  # of a network's inputs in training. Only fine-tuning reads it


@dataclass(frozen=True)
class Model:
    """Plain data. A Predictor gives it life."""

    name: str
    manifest: Manifest
    files: dict[str, bytes]
    scenes: SceneCollection | None = None

    @property
    def parameters(self) -> Parameters:
        return self.manifest.parameters

    @cached_property
    def checksums(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in sorted(self.files.items())}

    @cached_property
    def version(self) -> str:
        """Changes whenever the model's answers can."""
        content = self.manifest.model_dump_json(include={"parameters", "blend"})
        answering = {name: checksum for name, checksum in self.checksums.items() if name != MOMENTS}
        content += f"{answering}{self.scenes and self.scenes.version}"
        return hashlib.sha256(content.encode()).hexdigest()[:12]
