"""`surface-layout index`: add photos to a scene index."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from app.bulk.labelling import labeller_in_worker
from app.bulk.parallel import in_parallel
from app.bulk.sources import Picture, Source
from app.bulk.summary import Summary
from app.errors import SurfaceLayoutError
from app.photo import read_photo
from app.scenes.entry import make_entry
from app.scenes.writer import writing_to
from app.store import open_model


def index_all(
    sources: Sequence[Source], folder: Path, model: str, jobs: int, *, every: int = 1, scheduler: str | None = None
) -> Summary:
    """Photos that the index holds already are skipped, whatever their names."""
    summary, work = Summary(), partial(_entry, model, open_model(model).version)
    with writing_to(folder) as writer:

        def unless_known(picture: Picture) -> Picture | None:
            known = picture.number in writer.sources
            writer.sources.add(picture.number)
            return None if known else picture

        tasks = map(unless_known, summary.readable(sources, every))
        total = sum(source.count(every) for source in sources)
        for outcome in in_parallel(work, tasks, jobs, "indexing", total=total, scheduler=scheduler):
            if outcome is None:
                summary.skipped += 1
            elif isinstance(outcome, tuple):
                summary.fail(*outcome)
            else:
                writer.add(outcome)
                summary.done += 1
    return summary


def _entry(model: str, version: str, picture: Picture | None) -> np.ndarray | tuple[Path, str] | None:
    if picture is None:
        return None
    labeller = labeller_in_worker(model, version)
    try:
        photo = read_photo(picture.content)
    except SurfaceLayoutError as error:
        return picture.name, str(error)
    return make_entry(picture.number, photo.rgb, labeller.label(photo))
