"""Nearest descriptors: exactly in a small index, and by FAISS's inverted lists in a large one."""

from pathlib import Path
from types import ModuleType

import numpy as np

from surface_layout.core.arrays import Bytes, Ints
from surface_layout.errors import ModelError

EXACT_UP_TO = 20_000


class ExactSearch:
    def __init__(self, descriptors: Bytes) -> None:
        # Centred bytes: every sum below is a whole number that float32 holds exactly, in any order.
        self._points = descriptors.astype(np.float32) - 128
        self._lengths = np.einsum("ij,ij->i", self._points, self._points)

    def nearest(self, descriptor: Bytes, count: int) -> Ints:
        distance = self._lengths - 2 * (self._points @ (descriptor.astype(np.float32) - 128))
        return np.argpartition(distance, min(count, len(distance)) - 1)[:count]


class ListSearch:
    """The lists are mapped, not read, so that all workers share one copy."""

    def __init__(self, path: Path) -> None:
        faiss = _faiss()
        self._lists = faiss.read_index(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)
        self._lists.nprobe = max(32, self._lists.nlist // 12)

    def nearest(self, descriptor: Bytes, count: int) -> Ints:
        found = self._lists.search(descriptor.astype(np.float32)[None], count)[1][0]
        return found[found >= 0]

    @staticmethod
    def build(parts: list[Bytes], path: Path) -> None:
        faiss = _faiss()
        total, length = sum(map(len, parts)), parts[0].shape[1]
        count = int(np.sqrt(total))
        centres = faiss.IndexFlatL2(length)
        lists = faiss.IndexIVFScalarQuantizer(
            centres, length, count, faiss.ScalarQuantizer.QT_8bit_direct, faiss.METRIC_L2, False
        )
        stride = max(1, total // (50 * count))
        lists.train(np.concatenate([part[::stride] for part in parts]).astype(np.float32))
        for part in parts:
            lists.add(part.astype(np.float32))
        faiss.write_index(lists, str(path))


def _faiss() -> ModuleType:
    try:
        import faiss
    except ModuleNotFoundError:
        raise ModelError(
            f"An index of over {EXACT_UP_TO:,} photos needs the `large-index` extra: pip install faiss-cpu."
        ) from None
    return faiss
