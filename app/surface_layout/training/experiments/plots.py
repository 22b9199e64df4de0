"""The papers' figures, drawn from our results. Crosses are figures that the papers state."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surface_layout.core.classes import ANSWERS, MAIN_NAMES, SUBCLASS_NAMES, VERTICAL
from surface_layout.training.data import codes
from surface_layout.training.experiments.run import Outcome, Results
from surface_layout.training.jobs import Arrays

_CLASSES = (*MAIN_NAMES, *SUBCLASS_NAMES, "planar")  # in the order of a trial's confidence tally


def draw_plots(outcome: Outcome) -> dict[str, bytes]:
    results, pixels = outcome.results, outcome.pixels
    usual = (88.1, 61.5)
    photos = len(outcome.protocol.folds[0].train.examples)
    metrics = {
        "hoiem_4": _likelihoods(pixels, "location.L1_x", "location.L1_y", "Figure 4: likelihood by position"),
        "hoiem_5": _likelihoods(
            pixels, "colour.C_h", "colour.C_s", "Figure 5: likelihood by hue (across) and saturation (down)"
        ),
        "hoiem_12": _precision_recall(results),
        "hoiem_13": _sweeps(results, "Figure 13", [("photos", "training photos", photos, (200, *usual))]),
        "hoiem_14": _sweeps(
            results,
            "Figure 14",
            [
                ("segments", "segments in one segmentation", None, (100, 86.2, 56.6)),
                ("segmentations", "segmentations", None, (15, *usual)),
            ],
        ),
        "hoiem_15": _sweeps(
            results,
            "Figure 15",
            [
                ("trees", "trees of 8 leaves", 20, (20, *usual)),
                ("leaves", "leaves per tree, 160 in all", 8, (8, *usual)),
            ],
        ),
        "divvala_5": _sweeps(
            results, "Divvala, Figure 5: the prior alone", [("matches", "scene matches", None, (40, 82.5, 52.3))]
        ),
    }
    return {f"{name}.png": to_png(figure) for name, figure in metrics.items()}


def to_png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=80)
    return content.getvalue()


def _panels(title: str, count: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    figure = Figure(size, layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _counted(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The codes that are this class, and those that are surely another (of vertical, for a subclass)."""
    others = codes.ALLOWS[:, list(ANSWERS[name])].sum(axis=1) == 0
    return codes.settled_in(ANSWERS[name]), others if name in MAIN_NAMES else others & codes.settled_in(VERTICAL)


def _likelihoods(pixels: Arrays, across: str, down: str, title: str) -> Figure:
    names = list(pixels["names"])
    y, x = (pixels["cues"][:, names.index(name)] for name in (down, across))
    figure, panels = _panels(title, len(_CLASSES), (11, 1.9))
    for panel, name in zip(panels, _CLASSES, strict=True):
        yes, no = (
            np.histogram2d(y, x, 12, [(0, 1), (0, 1)], weights=pixels["by_pixel"] @ kept)[0] for kept in _counted(name)
        )
        panel.imshow(yes / (yes + no + 5), cmap="gray", vmin=0)
        panel.set(title=name, xticks=[], yticks=[])
    return figure


def _precision_recall(results: Results) -> Figure:
    figure, panels = _panels("Figure 12", 2, (9, 3.6))
    for name, by_code in zip(_CLASSES, results.total("multiple@confidence"), strict=True):
        right, wrong = (by_code[kept].sum(axis=0)[::-1].cumsum() for kept in _counted(name))
        declared = right > 0
        if declared.any():
            panel = panels[name not in MAIN_NAMES]
            panel.plot(right[declared] / right[-1], right[declared] / (right + wrong)[declared], label=name)
            panel.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
            panel.legend()
    return figure


def _sweeps(
    results: Results, title: str, sweeps: list[tuple[str, str, int | None, tuple[int, float, float]]]
) -> Figure:
    """Each sweep: its trials' prefix, the axis label, the usual method's place on it, and one published point."""
    figure, panels = _panels(title, len(sweeps), (4.5 * len(sweeps), 3.6))
    for panel, (prefix, label, usual, (at, *published)) in zip(panels, sweeps, strict=True):
        trials = {int(trial.split(": ")[1]): trial for trial in results.trials if trial.startswith(f"{prefix}: ")}
        places = sorted((trials | ({usual: "multiple"} if usual else {})).items())
        for kind, stated in zip(("main", "subclass"), published, strict=True):
            (line,) = panel.semilogx(
                [x for x, _ in places], [results.accuracy(t)[kind] for _, t in places], "o-", label=kind
            )
            panel.plot(at, stated, "x", color=line.get_color(), label=f"{kind}, published")
        panel.set(xlabel=label, ylabel="accuracy, %")
        panel.set_xticks([x for x, _ in places], [str(x) for x, _ in places])
        panel.minorticks_off()
        panel.legend(fontsize="small")
    return figure
