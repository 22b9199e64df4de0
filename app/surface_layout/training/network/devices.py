"""Where torch trains."""

import cv2
import torch

from surface_layout.core.allocator import keep_freed_memory
from surface_layout.core.hardware import Hardware
from surface_layout.errors import OptionError


def start_torch(hardware: Hardware) -> torch.device:
    """A device that is asked for and absent is an error."""
    name = hardware.device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # each back end reports its absence in its own way
        raise OptionError(f"device: torch cannot train on {name!r}. {str(error).splitlines()[0][:200]}") from None
    keep_freed_memory(2**31 - 1)
    cv2.setNumThreads(1)
    torch.set_num_threads(hardware.threads)
    torch.manual_seed(0)
    return device
