"""The scene index that a similar-scenes model is trained with. No label goes into it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surface_layout.bulk.indexing import index_all
from surface_layout.bulk.sources import Source, find_sources
from surface_layout.errors import DataSetError, OptionError
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.models.segments.similar_scenes.index import SceneIndex
from surface_layout.models.store import open_model, save_model
from surface_layout.training.data.examples import DataSet
from surface_layout.training.jobs import Cache
from surface_layout.training.recipes import RECIPES
from surface_layout.training.train import train


def with_scenes(
    base: str, sets: Sequence[DataSet], unlabelled: Sequence[Path], cache: Cache, jobs: int
) -> SegmentsModel:
    """The base model with an index of the training photos and the unlabelled ones.

    A training photo's confidences come from a `paper` model that learned from the other half of the photos.

    A model is too sure of its own photos, and a prior made of those would be trusted too much.
    """
    opened = SegmentsModel.of(open_model(base))
    if opened.parameters != RECIPES["paper"].parameters:
        raise OptionError(f"similar-scenes builds on a model of the recipe `paper`, and {base} is not one.")
    others = find_sources(unlabelled, skip=cache.folder) if unlabelled else []
    fingerprints = [example.fingerprint for data in sets for example in data.examples]
    folder = cache.path("scenes", fingerprints, others, opened.version, RECIPES["paper"])
    halves = [[replace(data, examples=data.examples[half::2]) for data in sets] for half in (0, 1)]
    if not any(data.examples for data in halves[1]):
        raise DataSetError("similar-scenes needs more than one labelled photo in a set.")
    for half, (held_out, learned) in enumerate((halves, halves[::-1])):
        model = folder / f"fold-{half}"
        if not model.exists():
            save_model(train(learned, RECIPES["paper"].for_share_of_photos(0.5), cache, jobs), model)
        photos = [Source(example.photo_path, example.photo_path) for data in held_out for example in data.examples]
        index_all(photos, folder / "index", str(model), jobs)
    index_all(others, folder / "index", base, jobs)
    return replace(opened, scenes=SceneIndex(folder / "index"))
