"""The files of a model that works by segments, and what they hold."""

from dataclasses import dataclass, field
from functools import cached_property

from surface_layout.core.hardware import Hardware
from surface_layout.models.model import Model
from surface_layout.models.network.transformer import Transformer
from surface_layout.models.segments.trees import Trees

SAME_LABEL, HOMOGENEITY, LABELS = "same_label.npz", "homogeneity.npz", "labels.npz"
MAJORITY, SCENE_SAME_LABEL = "majority.npz", "scene_same_label.npz"
BACKBONE, HEAD = "backbone.onnx", "head.onnx"


@dataclass(frozen=True)
class SegmentsModel(Model):
    """Each part is parsed on first use, so training can run the stages that it has so far."""

    hardware: Hardware = field(default_factory=Hardware)

    @classmethod
    def of(cls, model: Model, hardware: Hardware | None = None) -> SegmentsModel:
        return cls(model.name, model.manifest, model.files, model.scenes, hardware or Hardware())

    @cached_property
    def network(self) -> Transformer | None:
        if "network" not in self.parameters.cue_families:
            return None
        return Transformer(self.files[BACKBONE], self.files[HEAD], self.parameters.network_tokens, self.hardware)

    def trees(self, file_name: str) -> Trees:
        if file_name not in self._trees:
            self._trees[file_name] = Trees.from_bytes(self.files[file_name])
        return self._trees[file_name]

    @cached_property
    def _trees(self) -> dict[str, Trees]:
        return {}
