"""Between torch modules and the ONNX files of a model."""

import io
import logging
import re
import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from surface_layout.errors import ModelError
from surface_layout.models.network.predictor import CELL
from surface_layout.models.network.transformer import DETAIL, PATCH
from surface_layout.training.network.backbone import TAPS, WIDTH, Backbone
from surface_layout.training.network.head import Head
from surface_layout.training.network.mobilenet import MobileNet

_RENAMING = ("Identity", "MatMul", "MatMulInteger")
_FORMAT_1_NAMES = {".widen.": ".fc1.", ".narrow.": ".fc2."}


def _to_onnx(module: nn.Module, inputs: dict[str, Tensor], wanted: Collection[str]) -> bytes:
    """With only the wanted outputs. A module that gives one tensor has one name."""
    example = module.eval()(*inputs.values())
    outputs, content = list(example if isinstance(example, dict) else wanted), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, and needs no extra package
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in [*inputs, *outputs]},
            opset_version=20,
            dynamo=False,
        )
    model = onnx.load_from_string(content.getvalue())
    for output in [output for output in model.graph.output if output.name not in wanted]:
        model.graph.output.remove(output)
    return bytes(model.SerializeToString())


def export_backbone(backbone: Backbone) -> bytes:
    graph = _to_onnx(backbone, {"photo": torch.zeros(1, 3, 4 * PATCH, 5 * PATCH)}, ["features"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "backbone.onnx")
        logging.disable(logging.WARNING)  # advice to pre-process, which changes nothing for this graph
        try:
            # Seven-bit weights: with eight, processors without VNNI saturate and give other answers.
            quantize_dynamic(
                onnx.load_from_string(graph),
                path,
                op_types_to_quantize=["MatMul"],
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,
            )
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()


def export_head(head: Head, outputs: Collection[str]) -> bytes:
    inputs = {"features": torch.zeros(1, len(TAPS) * WIDTH, 4, 5), "detail": torch.zeros(1, 3, 4 * DETAIL, 5 * DETAIL)}
    return _to_onnx(head, inputs, outputs)


def export_mobilenet(network: MobileNet, outputs: Collection[str]) -> bytes:
    return _to_onnx(network.folded(), {"photo": torch.zeros(1, 3, 4 * CELL, 5 * CELL)}, outputs)


def import_weights(module: nn.Module, content: bytes) -> set[str]:
    """Load the module from its ONNX file, and return the names of that file's outputs."""
    graph = onnx.load_from_string(content).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        # The exporter stores equal tensors once, and a linear layer's weights transposed, under a name of its own.
        source = node.input[-1 if node.op_type == "Identity" else 1] if node.op_type in _RENAMING else ""
        if source in stored and node.op_type == "Identity":
            stored[node.output[0]] = stored[source]
        elif source in stored:
            stem, weight = source.removesuffix("_quantized"), stored[source].astype(np.float32)
            weight = (weight - stored.get(f"{stem}_zero_point", 0)) * stored.get(f"{stem}_scale", 1)
            # A node is named for the path to its module, in which a container's name stands twice.
            stored[re.sub(r"(\w+)\.\1\.", r"\1.", ".".join(node.name.split("/")[1:-1])) + ".weight"] = weight.T
    for old, new in _FORMAT_1_NAMES.items():
        stored = {name.replace(old, new): value for name, value in stored.items()}
    # Heads of format 1 have no layers for the kinds of support, so those start afresh.
    state = {name: value for name, value in module.state_dict().items() if "_kinds." in name and name not in stored}
    needed = {name: weight.shape for name, weight in module.state_dict().items() if name not in state}
    if any(name not in stored or stored[name].shape != shape for name, shape in needed.items()):
        raise ModelError("This network has other layers than ours, so it can be served but not trained further.")
    module.load_state_dict(state | {name: torch.tensor(stored[name]) for name in needed})
    return {output.name for output in graph.output}
