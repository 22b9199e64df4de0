"""The settings of the shipped models. They differ in data only: one code path trains and serves them all."""

from dataclasses import dataclass, replace

from surface_layout.models.manifest import TABLE_1, Parameters
from surface_layout.training.trees.boosting import Boosting


@dataclass(frozen=True)
class Recipe:
    parameters: Parameters
    same_label: Boosting
    homogeneity: Boosting
    labels: dict[str, Boosting]  # by question
    mixed_segments: bool  # whether mixed segments teach the label classifiers too, each class by its area
    segment_samples: int
    majority: Boosting = Boosting(trees=40, leaves=16, shrinkage=0.6, share=0.4, min_leaf_samples=100)  # noqa: RUF009
    pair_samples: int = 250_000


FAST = Parameters(cue_families=(), working_pixels=320 * 256)

_LARGE = Boosting(trees=200, leaves=32, depth=6, shrinkage=0.35, share=0.5, min_leaf_samples=100)
# With a network the trees correct its log odds, and have only the held-out photos to learn from.
_SMALL = Boosting(trees=30, leaves=8, depth=4, shrinkage=0.15, share=0.5, min_leaf_samples=300)

RECIPES = {
    "paper": Recipe(
        Parameters(cue_families=TABLE_1),
        same_label=replace(_LARGE, trees=60, shrinkage=0.6),
        homogeneity=replace(_LARGE, trees=80, shrinkage=0.5),
        labels={
            "main": replace(_LARGE, trees=450, leaves=64, depth=7, shrinkage=0.3, share=0.4),
            "navigable": replace(_LARGE, trees=120),
            "subclass": replace(_LARGE, trees=150),
            "facing": replace(_LARGE, trees=100, leaves=16, shrinkage=0.25),
        },
        mixed_segments=True,
        segment_samples=900_000,
    ),
    "default": Recipe(
        # No texture: beside the network its filters cost time and change no figure.
        Parameters(cue_families=("location", "colour", "perspective", "network", "walls"), measured_turns=True),
        same_label=replace(_SMALL, leaves=16, shrinkage=0.7),
        homogeneity=replace(_SMALL, trees=40, leaves=16, shrinkage=0.6),
        labels=dict.fromkeys(("main", "navigable", "subclass"), _SMALL)
        | {"facing": replace(_SMALL, trees=40, shrinkage=0.3)},
        mixed_segments=True,
        segment_samples=150_000,
    ),
}
SIMILAR_SCENES = Parameters(
    cue_families=(*TABLE_1, "scene_prior"),
    scene_matches=60,
    scene_segment_counts=(5, 10, 15, 20, 25),
    scene_transfer=True,
)
