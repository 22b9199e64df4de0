"""Search in a scene index of a million synthetic descriptors: time, recall, and memory shared between processes."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measuring import median_ms, milliseconds
from surface_layout.core.process import prepare_worker
from surface_layout.models.segments.similar_scenes.entry import ENTRY
from surface_layout.models.segments.similar_scenes.index import SceneIndex, read_parts
from surface_layout.models.segments.similar_scenes.writer import writing_to
from surface_layout.models.store import INDEX, find_models

COUNT, PART, QUERIES, NEAREST = 1_000_000, 20_000, 50, 200


def synthetic(real: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws from one Gaussian with the real descriptors' mean and covariance: no clusters to make search easy."""
    values, vectors = np.linalg.eigh(np.cov(real.T))
    spread = (vectors * np.sqrt(values.clip(0))).T.astype(np.float32)
    return (
        (real.mean(axis=0) + rng.standard_normal((count, len(spread)), np.float32) @ spread)
        .clip(0, 255)
        .astype(np.uint8)
    )


def search(folder: Path, queries: np.ndarray) -> tuple[float, list[np.ndarray], float]:
    """In a process of its own, like a worker."""
    prepare_worker()
    index = SceneIndex(folder)
    found = [index.matches(query, NEAREST)["source"] for query in queries]
    spent = median_ms(lambda query: index.matches(query, NEAREST), queries)
    return spent, found, sum(one.anonymous for one in psutil.Process().memory_maps()) / 2**20


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    real = np.concatenate([part["descriptor"] for part in read_parts(find_models()["similar-scenes"] / INDEX)[1]])
    queries, distances = synthetic(real, QUERIES, rng), []
    with writing_to(folder) as writer:
        for first in range(0, COUNT, PART):
            entries = np.zeros(PART, ENTRY)
            entries["source"], entries["descriptor"] = np.arange(first, first + PART), synthetic(real, PART, rng)
            points = entries["descriptor"].astype(np.float32) - 128
            distances.append((points**2).sum(axis=1) - 2 * (queries.astype(np.float32) - 128) @ points.T)
            writer.add(entries)
        build_s = milliseconds(writer.finish) / 1000
    exact = np.argpartition(np.hstack(distances), NEAREST, axis=1)[:, :NEAREST]
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        spent, found, private_mb = worker.submit(search, folder, queries).result()
    recall = np.mean([np.isin(true, one).mean() for true, one in zip(exact, found, strict=True)])
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e9
    print(
        f"Search {spent:.1f} ms, recall at {NEAREST} {recall:.3f}; "
        f"{size:.2f} GB on disk; "
        f"lists built in {build_s:.0f} s"
    )
    print(f"The searching process holds {private_mb:.0f} MB of its own; the index is mapped, and so shared.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
