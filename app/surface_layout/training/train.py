"""From labelled photos to a model (Figure 10)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from surface_layout.core.classes import QUESTIONS
from surface_layout.errors import DataSetError, OptionError
from surface_layout.models.manifest import Manifest
from surface_layout.models.model import Model
from surface_layout.models.network.predictor import NETWORK
from surface_layout.models.segments.model import (
    BACKBONE,
    HOMOGENEITY,
    LABELS,
    MAJORITY,
    SAME_LABEL,
    SCENE_SAME_LABEL,
    SegmentsModel,
)
from surface_layout.models.segments.trees import Trees
from surface_layout.training.data.examples import DataSet
from surface_layout.training.jobs import Arrays, Cache
from surface_layout.training.recipes import FAST, Recipe
from surface_layout.training.trees.blending import fit_blend, sample_pixels
from surface_layout.training.trees.classifiers import Learner
from surface_layout.training.trees.samples import collect, joined, sample_pairs, sample_segments

if TYPE_CHECKING:
    from surface_layout.training.network.recipes import NetworkTrainer

HELD_OUT_SHARE = 0.1
_FACING_ONLY_WEIGHT = 0.05  # against all the other sets together, most of whose pixels have no facing
_PHOTOS_FOR_PAIRS = 250  # of each set: every photo has over a thousand pairs


def train(
    sets: Sequence[DataSet],
    recipe: Recipe,
    cache: Cache,
    jobs: int,
    *,
    facing_only: Sequence[DataSet] = (),
    networks: NetworkTrainer | None = None,
    warm_start: Model | None = None,
    teacher: Model | None = None,
    unlabelled: Sequence[DataSet] = (),
) -> SegmentsModel:
    """Each stage learns on photos that the stage which it has to judge has not seen."""
    learned = _training_data([*sets, *facing_only, *unlabelled], warm_start, teacher)
    manifest = Manifest(parameters=recipe.parameters, training_data=learned)
    model = SegmentsModel("untitled", manifest, {})
    for_trees, held_out = split(sets)
    if "network" in recipe.parameters.cue_families:
        if sum(len(data.examples) for data in held_out) < 3 or not any(data.examples for data in for_trees):
            raise DataSetError("There are too few photos to train a new network. Fine-tune instead: --from default.")
        if warm_start and BACKBONE not in warm_start.files:
            raise OptionError(f"--warm-start: {warm_start.name} is not a model of the recipe `default`.")
        assert networks
        tokens = recipe.parameters.network_tokens
        model = _with(model, networks.transformer([*for_trees, *unlabelled], tokens, warm_start, teacher))
        for_trees, held_out = split_again(held_out)
    elif not any(data.examples for data in for_trees):
        for_trees, held_out = list(sets), []
    return train_trees(model, for_trees, held_out, recipe, cache, jobs, facing_only)


def train_trees(
    model: SegmentsModel,
    sets: Sequence[DataSet],
    held_out: Sequence[DataSet],
    recipe: Recipe,
    cache: Cache,
    jobs: int,
    facing_only: Sequence[DataSet] = (),
) -> SegmentsModel:
    """`facing_only` sets teach which way walls face and nothing else: their other labels may be wrong."""
    model = with_same_label(model, sets, recipe, cache, jobs)
    learner = Learner(collect(sample_segments, model, sets, recipe.segment_samples, cache, jobs), cache, jobs)
    by_question = dict.fromkeys(recipe.labels, learner)
    if facing_only:
        more = collect(sample_segments, model, facing_only, recipe.segment_samples // 8, cache, jobs)
        by_question["facing"] = Learner(joined([learner.samples, _weighted(more, _FACING_ONLY_WEIGHT)]), cache, jobs)
    labels = [
        by_question[name].question(name, recipe.labels[name], mixed_segments=recipe.mixed_segments)
        for name in QUESTIONS
    ]
    files = {
        LABELS: Trees.joined(labels).to_bytes(),
        HOMOGENEITY: learner.homogeneity(recipe.homogeneity).to_bytes(),
        MAJORITY: learner.majority(recipe.majority).to_bytes(),
    }
    model = _with(model, files)

    if not any(data.examples for data in held_out):
        return model
    pixels = collect(sample_pixels, model, held_out, 300_000, cache, jobs)
    blend = fit_blend(pixels)
    if facing_only:  # too few to hold some out, and the facing trees are too small to learn them by heart
        more = collect(sample_pixels, model, facing_only, 50_000, cache, jobs)
        blend["facing"] = fit_blend(joined([pixels, _weighted(more, _FACING_ONLY_WEIGHT)]))["facing"]
    return replace(model, manifest=model.manifest.model_copy(update={"blend": blend}))


def with_same_label(
    model: SegmentsModel, sets: Sequence[DataSet], recipe: Recipe, cache: Cache, jobs: int
) -> SegmentsModel:
    pairs = collect(sample_pairs, model, sets, recipe.pair_samples, cache, jobs, photos=_PHOTOS_FOR_PAIRS)
    if not len(pairs["weight"]):
        raise DataSetError("Nothing in these photos is labelled. Check the label images and the class mapping.")
    return _with(model, same_label_files(Learner(pairs, cache, jobs), model, recipe))


def same_label_files(learner: Learner, model: SegmentsModel, recipe: Recipe) -> dict[str, bytes]:
    """One classifier for the photo's own cues and, with similar scenes, one for their averaged cues."""
    families = {SAME_LABEL: set(model.parameters.cue_families) - {"scene_prior"}}
    if model.parameters.scene_segment_counts:
        families[SCENE_SAME_LABEL] = {"location", "scene_prior"}
    return {
        name: learner.of_families(kept).same_label(recipe.same_label).to_bytes()
        for name, kept in families.items()
        if name not in model.files
    }


def distil(
    teacher: Model,
    sets: Sequence[DataSet],
    unlabelled: Sequence[DataSet],
    networks: NetworkTrainer,
    warm_start: Model | None = None,
) -> Model:
    """A network alone that learns the teacher's answers, on labelled and unlabelled photos."""
    if warm_start and NETWORK not in warm_start.files:
        raise OptionError(f"--warm-start: {warm_start.name} is not a model of the recipe `fast`.")
    kept, held_out = split(sets)
    data = _training_data([*sets, *unlabelled], warm_start, teacher)
    files = networks.distilled(teacher, [*kept, *unlabelled], held_out, FAST.working_pixels, warm_start)
    return Model("untitled", Manifest(predictor="network", parameters=FAST, training_data=data), files)


def split(sets: Sequence[DataSet]) -> tuple[list[DataSet], list[DataSet]]:
    halves = [data.split(HELD_OUT_SHARE) for data in sets]
    return [kept for kept, _ in halves], [held for _, held in halves]


def split_again(sets: Sequence[DataSet]) -> tuple[list[DataSet], list[DataSet]]:
    """Two thirds and a third."""
    every_third = set([example.photo_path for data in sets for example in data.examples][2::3])
    larger, smaller = (
        [
            replace(data, examples=tuple(e for e in data.examples if (e.photo_path in every_third) == third))
            for data in sets
        ]
        for third in (False, True)
    )
    return larger, smaller


def _training_data(sets: Sequence[DataSet], *sources: Model | None) -> dict[str, int]:
    """A model has also learned from the sets of each model that it started from or was taught by."""
    inherited = {name: count for model in sources if model for name, count in model.manifest.training_data.items()}
    return inherited | {data.name: len(data.examples) for data in sets}


def _weighted(samples: Arrays, factor: float) -> Arrays:
    return samples | {"weight": samples["weight"] * factor}


def _with[Kind: Model](model: Kind, files: dict[str, bytes]) -> Kind:
    return replace(model, files=model.files | files)
