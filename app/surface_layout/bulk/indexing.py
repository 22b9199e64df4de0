"""`surface-layout index`: add photos to a scene index."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from surface_layout.api.options import Options
from surface_layout.api.request import Request
from surface_layout.bulk.models import ModelChoice
from surface_layout.bulk.parallel import in_parallel
from surface_layout.bulk.pictures import Picture
from surface_layout.bulk.sources import Source
from surface_layout.bulk.summary import Summary
from surface_layout.errors import SurfaceLayoutError
from surface_layout.models.segments.similar_scenes.entry import make_entry
from surface_layout.models.segments.similar_scenes.writer import writing_to


def index_all(
    sources: Sequence[Source], folder: Path, model: str, jobs: int, *, scheduler: str | None = None
) -> Summary:
    """Photos that the index holds already are skipped, whatever their names."""
    summary, work = Summary(), partial(_entry, ModelChoice.of(model))
    with writing_to(folder) as writer:

        def unless_known(picture: Picture) -> Picture | None:
            known = picture.number in writer.sources
            writer.sources.add(picture.number)
            return None if known else picture

        tasks = map(unless_known, summary.readable(sources))
        total = sum(source.count() for source in sources)
        for outcome in in_parallel(work, tasks, jobs, "indexing", total=total, scheduler=scheduler):
            if outcome is None:
                summary.skipped += 1
            elif isinstance(outcome, tuple):
                summary.fail(*outcome)
            else:
                writer.add(outcome)
                summary.done += 1
    return summary


def _entry(model: ModelChoice, picture: Picture | None) -> np.ndarray | tuple[Path, str] | None:
    if picture is None:
        return None
    predictor = model.predictor()
    try:
        request = Request(predictor, picture.content)
    except SurfaceLayoutError as error:
        return picture.name, str(error)
    return make_entry(picture.number, request.photo.rgb, request.layout(Options()))
