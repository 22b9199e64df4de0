"""Every set of classifiers that the experiments compare, each with the paper's settings but for one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from surface_layout.core.classes import QUESTIONS
from surface_layout.models.manifest import TABLE_1, Manifest
from surface_layout.models.prior import SceneCollection
from surface_layout.models.segments.model import HOMOGENEITY, LABELS, MAJORITY, SegmentsModel
from surface_layout.models.segments.trees import Trees
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.experiments import supports
from surface_layout.training.jobs import Cache
from surface_layout.training.recipes import RECIPES, SIMILAR_SCENES
from surface_layout.training.train import same_label_files
from surface_layout.training.trees.boosting import Boosting
from surface_layout.training.trees.classifiers import Learner
from surface_layout.training.trees.samples import Sampler, collect, sample_pairs, sample_segments

TRAINING_SIZES = (5, 10, 25, 50, 100, 200)
TREE_COUNTS = (1, 2, 5, 10, 40)
LEAF_COUNTS = (2, 4, 16, 32)  # each with as many trees as make 160 leaves
SAMPLES_PER_PHOTO = 160
SAMPLERS: dict[str, Sampler] = {
    "multiple": supports.sample_own_segmentations,
    "pixels": supports.sample_single_pixels,
    "superpixels": supports.sample_superpixels,
    "single": supports.sample_single_segmentation,
    "truth": supports.sample_true_segmentation,
    "scenes": sample_segments,
}


def as_published(trees: int = 20, leaves: int = 8) -> Boosting:
    return Boosting(trees + 1, leaves, depth=min(leaves - 1, 12), min_leaf_samples=5)  # the first "tree" is the prior


@dataclass(frozen=True)
class Trainer:
    cache: Cache
    jobs: int

    def base_model(self, data: DataSet, scenes: SceneCollection) -> SegmentsModel:
        """The same-label classifiers alone. It has every cue family, so that one look at a photo serves all trials."""
        as_cues = SIMILAR_SCENES.model_copy(update={"scene_matches": 40, "scene_transfer": False})
        recipe = replace(RECIPES["paper"], parameters=as_cues, same_label=as_published())
        model = SegmentsModel("experiments", Manifest(parameters=recipe.parameters), {}, scenes)
        pairs = collect(sample_pairs, model, [data], 1000 * len(data.examples), self.cache, self.jobs)
        return replace(model, files=same_label_files(Learner(pairs, self.cache, self.jobs), model, recipe))

    def learner(self, support: str, base: SegmentsModel, data: DataSet) -> Learner:
        samples = collect(
            SAMPLERS[support], base, [data], SAMPLES_PER_PHOTO * len(data.examples), self.cache, self.jobs
        )
        return Learner(samples, self.cache, self.jobs)


def classifiers(
    name: str, learner: Learner, settings: Boosting | None = None, *, mixed: bool = False
) -> dict[str, bytes]:
    """Files of a model, named `variant@file`."""
    settings = settings or as_published()
    return {
        f"{name}@{HOMOGENEITY}": learner.homogeneity(settings).to_bytes(),
        f"{name}@{LABELS}": Trees.joined(
            [learner.question(one, settings, mixed_segments=mixed) for one in QUESTIONS]
        ).to_bytes(),
    }


def all_variants(learners: dict[str, Learner], photos: Sequence[Example]) -> dict[str, bytes]:
    with_prior = {support: learner.of_photos(photos) for support, learner in learners.items()}
    plain = {support: learner.of_families(TABLE_1) for support, learner in with_prior.items()}
    multiple = plain["multiple"]
    files = classifiers("prior", with_prior["multiple"]) | classifiers("prior and scenes", with_prior["scenes"])
    files |= classifiers("annealing", multiple, mixed=True)
    files[f"annealing@{MAJORITY}"] = multiple.majority(as_published()).to_bytes()
    for support, learner in plain.items():
        files |= classifiers(support, learner)
    for family in TABLE_1:
        files |= classifiers(f"cues: {family}", multiple.of_families([family]))
        files |= classifiers(f"cues: no {family}", multiple.of_families(set(TABLE_1) - {family}))
    for size in TRAINING_SIZES:
        if size < len(photos):
            files |= classifiers(f"photos: {size}", multiple.of_photos(photos[:size]))
    for trees in TREE_COUNTS:
        files |= classifiers(f"trees: {trees}", multiple, as_published(trees))
    for leaves in LEAF_COUNTS:
        files |= classifiers(f"leaves: {leaves}", multiple, as_published(160 // leaves, leaves))
    return files
