"""Between torch modules and the ONNX files of a model."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from surface_layout.models.network.transformer import DETAIL, PATCH
from surface_layout.training.network.backbone import TAPS, WIDTH, Backbone
from surface_layout.training.network.head import Head


def _to_onnx(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, and needs no extra package
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in [*inputs, *outputs]},
            opset_version=20,
            dynamo=False,
        )
    return content.getvalue()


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


def export_head(head: Head) -> bytes:
    inputs = {"features": torch.zeros(1, len(TAPS) * WIDTH, 4, 5), "detail": torch.zeros(1, 3, 4 * DETAIL, 5 * DETAIL)}
    return _to_onnx(head, inputs, ["scores", "below_horizon"])


def import_head(content: bytes) -> Head:
    head = Head()
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(content).graph.initializer}
    head.load_state_dict({name: torch.tensor(numpy_helper.to_array(stored[name])) for name in head.state_dict()})
    return head
