"""From a `paper` model to one that also asks similar scenes. No label goes into its index."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surface_layout.bulk.indexing import index_all
from surface_layout.bulk.sources import Source
from surface_layout.errors import OptionError
from surface_layout.models.model import Model
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.models.segments.similar_scenes.index import SceneIndex, read_parts
from surface_layout.models.segments.similar_scenes.writer import writing_to
from surface_layout.training.data.examples import DataSet
from surface_layout.training.jobs import Cache, shared_with_workers
from surface_layout.training.recipes import RECIPES, SIMILAR_SCENES
from surface_layout.training.train import split, with_same_label
from surface_layout.training.trees.blending import fit_blend, sample_pixels
from surface_layout.training.trees.samples import collect, joined


def add_scenes(
    base: Model, teacher: Model, sets: Sequence[DataSet], unlabelled: Sequence[Source], cache: Cache, jobs: int
) -> SegmentsModel:
    """`teacher` labels the index: the training photos and the unlabelled ones.

    The base model's trees stay. Trees that learn from the prior trust it too much on scenes unlike the index.
    """
    if base.parameters != RECIPES["paper"].parameters:
        raise OptionError(f"similar-scenes builds on a model of the recipe `paper`, and {base.name} is not one.")
    kept, held_out = (part if any(data.examples for data in part) else sets for part in split(sets))
    groups = [[Source(example.photo_path, example.photo_path) for example in data.examples] for data in sets]
    keys: list[object] = [[example.fingerprint for example in data.examples] for data in sets]
    if unlabelled:
        groups.append(list(unlabelled))
        keys.append(groups[-1])
    parts = [cache.path("scenes", key, teacher.version) for key in keys]
    with shared_with_workers(teacher) as labeller:
        for sources, folder in zip(groups, parts, strict=True):
            index_all(sources, folder, str(labeller), jobs)

    data = teacher.manifest.training_data | base.manifest.training_data | {one.name: len(one.examples) for one in sets}
    manifest = base.manifest.model_copy(update={"parameters": SIMILAR_SCENES, "training_data": data})
    model = SegmentsModel("untitled", manifest, base.files, _joined(parts, cache))
    model = with_same_label(model, kept, RECIPES["paper"], cache, jobs)
    # A user's photo is from none of these sets. So each set is judged with an index of the others, if there are any.
    pixels = []
    for own, some in zip(parts, held_out, strict=False):
        if some.examples:
            stranger = replace(model, scenes=_joined([part for part in parts if part != own] or parts, cache))
            pixels.append(collect(sample_pixels, stranger, [some], 100_000, cache, jobs))
    subclass = fit_blend(joined(pixels))["subclass"]  # as in Divvala et al., the scenes speak on the subclasses
    return replace(model, manifest=manifest.model_copy(update={"blend": manifest.blend | {"subclass": subclass}}))


def _joined(indexes: Sequence[Path], cache: Cache) -> SceneIndex:
    folder = cache.path("scenes", [SceneIndex(index).version for index in indexes])
    with writing_to(folder) as writer:
        for part in (part for index in indexes for part in read_parts(index)[1]):
            writer.add(part[[source not in writer.sources for source in part["source"].tolist()]])
            writer.sources.update(part["source"].tolist())
    return SceneIndex(folder)
