"""A trained model in memory: a manifest and the files that it lists."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from app.vision.manifest import Manifest, Parameters
from app.vision.network import Network
from app.vision.prior import SceneCollection
from app.vision.trees import Trees

SAME_LABEL, HOMOGENEITY, LABELS = "same_label.npz", "homogeneity.npz", "labels.npz"
MAJORITY, SCENE_SAME_LABEL = "majority.npz", "scene_same_label.npz"
BACKBONE, HEAD = "backbone.onnx", "head.onnx"


@dataclass(frozen=True)
class Model:
    """Each part is parsed on first use, so training can run the stages that it has so far."""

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
        content += f"{self.checksums}{self.scenes and self.scenes.version}"
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @cached_property
    def network(self) -> Network | None:
        if "network" not in self.parameters.cue_families:
            return None
        return Network(self.files[BACKBONE], self.files[HEAD], self.parameters.network_tokens)

    def trees(self, file_name: str) -> Trees:
        if file_name not in self._trees:
            self._trees[file_name] = Trees.from_bytes(self.files[file_name])
        return self._trees[file_name]

    @cached_property
    def _trees(self) -> dict[str, Trees]:
        return {}
