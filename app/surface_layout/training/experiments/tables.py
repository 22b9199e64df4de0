"""The papers' tables as Markdown, ours beside the published figures."""

from collections.abc import Sequence

import numpy as np

from surface_layout.core.classes import MAIN_NAMES, QUESTIONS, SUBCLASS_NAMES
from surface_layout.training.data import codes
from surface_layout.training.experiments.run import Outcome, Results

# Each row: its name, our trial, and the published main and subclass accuracy.
_Row = tuple[str, str, float, float]
_SUPPORT: list[_Row] = [
    ("pixels", "pixels", 82.1, 44.3),
    ("superpixels", "superpixels", 86.2, 53.5),
    ("single segmentation", "single", 86.2, 56.6),
    ("multiple segmentations", "multiple", 88.1, 61.5),
    ("ground-truth segmentation", "truth", 95.1, 71.5),
]
_CUES: list[_Row] = [("all", "multiple", 88.1, 61.5)] + [
    (name, f"cues: {name}", main, subclass)
    for name, main, subclass in [
        ("location", 82.9, 42.1),
        ("colour", 72.2, 43.1),
        ("texture", 79.9, 54.6),
        ("perspective", 68.3, 51.8),
        ("no location", 84.4, 59.5),
        ("no colour", 87.0, 60.4),
        ("no texture", 86.7, 58.2),
        ("no perspective", 88.1, 56.6),
    ]
]
_FRAMEWORKS: list[_Row] = [
    ("β = 0", "superpixels", 86.2, 53.5),
    ("β = 0.5", "beta: 0.5", 86.4, 54.4),
    ("β = 1", "beta: 1.0", 86.2, 54.8),
    ("β = 1.5", "beta: 1.5", 86.1, 54.1),
    ("β = 2", "beta: 2.0", 85.7, 53.7),
    ("β = 2.5", "beta: 2.5", 85.4, 52.7),
    ("β = 3", "beta: 3.0", 84.6, 52.8),
    ("annealing", "annealing", 85.9, 61.6),
    ("annealing, averaged", "annealing-average", 85.3, 66.9),
]
_INDOOR: list[_Row] = [("trained outdoors", "outdoor", 76.8, 44.9), ("trained indoors", "indoor", 93.0, 76.3)]
_AREAS = {
    "support": 31.4,
    "vertical": 48.0,
    "sky": 20.6,
    "left": 5.0,
    "center": 10.5,
    "right": 6.3,
    "porous": 15.7,
    "solid": 10.5,
}
_CONFUSION = {
    "support": (0.84, 0.15, 0.00),
    "vertical": (0.09, 0.90, 0.02),
    "sky": (0.00, 0.10, 0.90),
    "left": (0.37, 0.32, 0.08, 0.09, 0.13),
    "center": (0.05, 0.56, 0.12, 0.16, 0.12),
    "right": (0.02, 0.28, 0.47, 0.13, 0.10),
    "porous": (0.01, 0.07, 0.03, 0.84, 0.06),
    "solid": (0.04, 0.20, 0.04, 0.17, 0.55),
}


def write_tables(outcome: Outcome) -> str:
    results = outcome.results
    scenes: list[_Row] = [
        ("baseline", "multiple", 87.2, 60.5),
        ("scene prior alone", f"matches: {outcome.matches}", 82.5, 52.3),
        ("with the prior as a cue", "prior", 87.3, 63.2),
        ("with segmentations from averaged cues", "scenes", 87.7, 61.5),
        ("with both", "prior and scenes", 87.9, 63.6),
    ]
    sections = {
        "Hoiem, Table 2: share of the labelled area": _areas(results),
        "Hoiem, Table 3: confusion, true class by row": "\n\n".join(
            [_confusion(results, "main", MAIN_NAMES), _confusion(results, "subclass", (*SUBCLASS_NAMES, "planar"))]
        ),
        "Hoiem, Table 4: spatial support": _accuracies(results, _SUPPORT),
        "Hoiem, Table 5: cues": _accuracies(results, _CUES),
        "Hoiem, Table 6 and section 9.2: other frameworks": _accuracies(results, _FRAMEWORKS),
        "Hoiem, section 8.7: indoors": _accuracies(outcome.indoor, _INDOOR) if outcome.indoor else "Needs `--indoor`.",
        "Divvala, Table 1: similar scenes": _accuracies(results, scenes),
    }
    head = f"Ours: {outcome.protocol.description}; 20 trees of 8 leaves. Published figures are in brackets.\n"
    return head + "".join(f"\n### {title}\n\n{table}\n" for title, table in sections.items())


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def _shown(ours: float, published: float | None = None, digits: int = 1) -> str:
    return ("–" if np.isnan(ours) else f"{ours:.{digits}f}") + (
        "" if published is None else f" ({published:.{digits}f})"
    )


def _accuracies(results: Results, rows: Sequence[_Row]) -> str:
    has_facing = not np.isnan(results.accuracy(rows[0][1])["facing"])
    compared = [
        figure
        for figure in ("main", "subclass")
        if "multiple" in results.trials and not np.isnan(results.accuracy("multiple")[figure])
    ]
    lines = []
    for name, trial, main, subclass in rows:
        ours = results.accuracy(trial)
        gains = [
            "" if trial == "multiple" else "{:+.1f} to {:+.1f}".format(*results.gain(trial, figure))
            for figure in compared
        ]
        facing = [_shown(ours["facing"])] * has_facing
        lines.append([name, _shown(ours["main"], main), _shown(ours["subclass"], subclass), *facing, *gains])
    return _table(
        ["", "main", "subclass", *["facing"] * has_facing, *(f"Δ {figure}, 95%" for figure in compared)], lines
    )


def _areas(results: Results) -> str:
    area = results.total("areas@codes")
    area = 100 * area / area[1:].sum()
    ours = {name: area[codes.settled_in(group)].sum() for name, group in QUESTIONS["main"].items()}
    ours |= {name: area[codes.NAMES.index(name)] for name in SUBCLASS_NAMES}
    ours |= {"planar, facing unknown": area[codes.ANY_PLANAR], "vertical, subclass unknown": area[codes.ANY_VERTICAL]}
    return _table(list(ours), [[_shown(share, _AREAS.get(name)) for name, share in ours.items()]])


def _confusion(results: Results, kind: str, names: Sequence[str]) -> str:
    matrix = results.total(f"multiple@{kind}")
    lines = []
    for name, row in zip(names, matrix, strict=True):
        ours = row / row.sum() if row.any() else row * np.nan
        published = _CONFUSION.get(name, [None] * len(row))
        lines.append([name, *(_shown(one, other, 2) for one, other in zip(ours, published, strict=True))])
    return _table(["", *names[: matrix.shape[1]]], lines)
