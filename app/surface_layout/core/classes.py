"""The geometric classes (section 3)."""

from enum import IntEnum

import numpy as np

from surface_layout.core.arrays import Floats


class Surface(IntEnum):
    """The finest classes, in the order of every probability array.

    The paper's support class is split in two, because a lake is support and cannot be driven on.
    """

    GROUND = 0
    OTHER_SUPPORT = 1
    LEFT = 2
    CENTER = 3
    RIGHT = 4
    POROUS = 5
    SOLID = 6
    SKY = 7


class MainLabel(IntEnum):
    """The ids of the label image `main`."""

    SUPPORT = 1
    VERTICAL = 2
    SKY = 3


class Label(IntEnum):
    """The ids of the label image `full`. They are Surface's, with its two kinds of support as one."""

    SUPPORT = Surface.OTHER_SUPPORT
    LEFT = Surface.LEFT
    CENTER = Surface.CENTER
    RIGHT = Surface.RIGHT
    POROUS = Surface.POROUS
    SOLID = Surface.SOLID
    SKY = Surface.SKY


SUPPORT = (Surface.GROUND, Surface.OTHER_SUPPORT)
PLANAR = (Surface.LEFT, Surface.CENTER, Surface.RIGHT)
VERTICAL = (*PLANAR, Surface.POROUS, Surface.SOLID)

MAIN_NAMES = tuple(label.name.lower() for label in MainLabel)
SUBCLASS_NAMES = tuple(surface.name.lower() for surface in VERTICAL)

# The classes that each confidence map sums.
MAPS: dict[str, tuple[Surface, ...]] = {
    "support": SUPPORT,
    "vertical": VERTICAL,
    "navigable": (Surface.GROUND,),
    **{surface.name.lower(): (surface,) for surface in (*VERTICAL, Surface.SKY)},
}

# Each label classifier answers one question: which of these groups, given that it is one of them?
QUESTIONS: dict[str, dict[str, tuple[Surface, ...]]] = {
    "main": {"support": SUPPORT, "vertical": VERTICAL, "sky": (Surface.SKY,)},
    "navigable": {"navigable": (Surface.GROUND,), "other_support": (Surface.OTHER_SUPPORT,)},
    "subclass": {"planar": PLANAR, "porous": (Surface.POROUS,), "solid": (Surface.SOLID,)},
    "facing": {"left": (Surface.LEFT,), "center": (Surface.CENTER,), "right": (Surface.RIGHT,)},
}
ANSWERS = {name: group for answers in QUESTIONS.values() for name, group in answers.items()}
# Where each question's answers lie in an array with a row per answer.
ROWS = {
    question: slice(first := list(ANSWERS).index(next(iter(answers))), first + len(answers))
    for question, answers in QUESTIONS.items()
}


def normalise_answers(answers: Floats) -> Floats:
    """Scale, in place, so that the answers to each question sum to 1."""
    for rows in ROWS.values():
        answers[rows] *= 1 / answers[rows].sum(axis=0)
    return answers


def to_answers(surfaces: Floats) -> Floats:
    """From positive weights with a row per Surface to probabilities with a row per answer."""
    return normalise_answers(np.stack([surfaces[list(group)].sum(axis=0) for group in ANSWERS.values()]))


def to_surfaces(answers: Floats) -> Floats:
    """The inverse: a Surface's probability is the product of the answers that lead to it."""
    surfaces = np.ones((len(Surface), *answers.shape[1:]), answers.dtype)
    for answer, group in zip(answers, ANSWERS.values(), strict=True):
        for surface in group:
            surfaces[surface] *= answer
    return surfaces
