"""One ONNX file on the chosen device."""

from typing import Any

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.hardware import Hardware
from surface_layout.errors import OptionError

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class Session:
    def __init__(self, content: bytes, hardware: Hardware) -> None:
        import onnxruntime  # models without a network are spared its memory

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = hardware.threads, 1
        options.enable_mem_pattern = False  # it would keep a plan for every shape of photo
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between photos, free the cores
        provider, settings = find_provider(hardware)
        self._session = onnxruntime.InferenceSession(content, options, [(provider, settings)])
        # ONNX Runtime turns to the CPU, with a mere warning, when a provider's driver or device is missing.
        if hardware.device != "auto" and provider not in self._session.get_providers():
            raise OptionError(f"device: {hardware.device} did not start. Check its driver, or use cpu.")
        self._session.disable_fallback()
        self._session._model_bytes = None  # it keeps them only to fall back with
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: Floats) -> dict[str, Floats]:
        return dict(zip(self.output_names, self._session.run(None, inputs), strict=True))


def find_provider(hardware: Hardware) -> tuple[str, dict[str, Any]]:
    """ONNX Runtime's provider for the device, and its settings. A device that is absent is an error."""
    import onnxruntime

    # Azure's provider is no device: it calls a remote service.
    names = [name for name in onnxruntime.get_available_providers() if name != "AzureExecutionProvider"]
    if hardware.device == "auto":
        return _CUDA if _CUDA in names else _CPU, {}
    providers = {name.removesuffix("ExecutionProvider").lower(): name for name in names}
    kind, _, which = str(hardware.device).lower().partition(":")
    if kind not in providers or (kind == "cpu" and which):
        raise OptionError(
            f"device: {hardware.device!r} is not available. This ONNX Runtime has {', '.join(providers)}; "
            "onnxruntime-gpu adds cuda, and onnxruntime-openvino adds openvino."
        )
    if kind == "openvino":
        return providers[kind], {"device_type": which.upper() or "CPU", "num_of_threads": hardware.threads}
    return providers[kind], {"device_id": which} if which else {}


def as_tensor(rgb: Bytes) -> Floats:
    """(1, 3, h, w) with values 0 to 255; the network normalises them itself."""
    return np.array(cv2.split(rgb), np.float32)[None]
