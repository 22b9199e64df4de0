"""The figures of docs/accuracy.md. Name the parts to run, or none for all."""

import csv
import io
import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import get_args

import cv2
import joblib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from benchmarks.measuring import data_folder, print_table, run_parts
from surface_layout import SurfaceLayout
from surface_layout.api.options import Method, Options
from surface_layout.applications.boxes import read_boxes
from surface_layout.applications.objects import place_objects
from surface_layout.applications.viewpoint import find_viewpoint
from surface_layout.core.classes import QUESTIONS
from surface_layout.core.photo import Photo
from surface_layout.models.manifest import Blend
from surface_layout.models.segments.model import BACKBONE, HEAD, SegmentsModel
from surface_layout.models.store import open_model
from surface_layout.training.data import codes
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.data.examples import DataSet
from surface_layout.training.evaluation.metrics import Tallies, interval, metrics
from surface_layout.training.evaluation.scoring import evaluate
from surface_layout.training.experiments.plots import to_png
from surface_layout.training.jobs import Cache
from surface_layout.training.recipes import RECIPES
from surface_layout.training.train import split, split_again, train_trees
from tests.synthetic import encode

JOBS, CACHE = joblib.cpu_count(), Cache(Path(os.environ.get("SURFACE_LAYOUT_CACHE", ".surface-layout-cache")))
MAIN_SETS = ("stanford", "siftflow", "camvid", "nyu", "kitti", "lobby")
_SUBCLASSES = [(data, "subclass") for data in MAIN_SETS[:4]] + [("nyu", "facing"), ("york folds", "facing")]
_CLASSES = [(data, "main") for data in MAIN_SETS] + _SUBCLASSES
_SCENES = [(data, "subclass") for data in MAIN_SETS] + _SUBCLASSES[-2:]
_FREE_GROUND = [
    *((data, figure) for figure in ("safe_precision", "safe_recall", "calibration_error") for data in MAIN_SETS),
    *((data, "terrain") for data in ("camvid", "kitti", "siftflow")),
    ("stairs", "not_navigable_called_free"),
    *(
        ("nyu", figure)
        for figure in ("range_error_cm", "rays_overshooting", "rays_unknown", "blocked_rays_overshooting")
    ),
    *((data, "horizon_auc") for data in ("york", "eurasian")),
]


def val(name: str) -> DataSet:
    return open_data_set(data_folder() / name / "val")


def york_by_cross_validation() -> Tallies:
    """`default`'s facing trees learn from York. Here each third of it is scored by trees that did not."""
    shipped, york = open_model("default"), val("york")
    names = [name for name in shipped.manifest.training_data if name.endswith("/train")]
    sets = [open_data_set(data_folder() / name).labelled() for name in names]
    network = replace(SegmentsModel.of(shipped), files={name: shipped.files[name] for name in (BACKBONE, HEAD)})
    parts = []
    for third in np.array_split(np.array(york.examples), 3):  # in order, so that views of one place stay together
        rest = replace(york, examples=tuple(one for one in york.examples if one not in third))
        model = train_trees(network, *split_again(split(sets)[1]), RECIPES["default"], CACHE, JOBS, [rest.labelled()])
        parts.append(evaluate(model, replace(york, examples=tuple(third)), JOBS).rows)
    return Tallies({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})


@cache
def scored(model: str, data: str) -> Tallies:
    if (model, data) == ("default", "york folds"):
        return york_by_cross_validation()
    data = data.split()[0]
    if model != "network alone":
        return evaluate(open_model(model), val(data), JOBS)
    whole = open_model("default")
    parameters = whole.parameters.model_copy(update={"measured_turns": False})
    blend = dict.fromkeys(QUESTIONS, Blend(segments=0, network=1))
    manifest = whole.manifest.model_copy(update={"parameters": parameters, "blend": blend})
    return evaluate(replace(whole, manifest=manifest), val(data), JOBS)


def shown(tallies: Tallies, figure: str) -> str:
    if np.isnan(metrics(tallies.total())[figure]):
        return ""
    low, high = interval([draw[figure] for draw in tallies.resampled])
    return f"{metrics(tallies.total())[figure]:.2f} ({low:.1f}–{high:.1f})"


def lead(first: Tallies, second: Tallies, figure: str) -> str:
    return mean_lead([(first, second)], figure)


def mean_lead(pairs: list[tuple[Tallies, Tallies]], figure: str) -> str:
    draws = [
        [a[figure] - b[figure] for a, b in zip(one.resampled, other.resampled, strict=True)] for one, other in pairs
    ]
    low, high = interval(np.mean(draws, axis=0).tolist())
    mean = np.mean([metrics(one.total())[figure] - metrics(other.total())[figure] for one, other in pairs])
    return f"{mean:+.2f} ({low:+.2f} to {high:+.2f})"


def models() -> None:
    names = ("fast", "default", "paper")
    for wanted in (_CLASSES, _FREE_GROUND):
        rows = (
            [data.split()[0], figure.replace("_", " "), *(shown(scored(model, data), figure) for model in names)]
            for data, figure in wanted
        )
        print_table(["set", "figure", *names], rows)
    for base, better, wanted in (("network alone", "default", _CLASSES), ("paper", "similar-scenes", _SCENES)):
        rows = (
            [
                data.split()[0],
                figure,
                shown(scored(better, data), figure),
                lead(scored(better, data), scored(base, data), figure),
            ]
            for data, figure in wanted
        )
        print_table(["set", "figure", better, f"lead over {base}"], rows)
    pairs = [(scored("similar-scenes", data), scored("paper", data)) for data in ("stanford", "siftflow", "nyu")]
    print(f"The mean lead of similar-scenes on stanford, siftflow and nyu: {mean_lead(pairs, 'subclass')}\n")

    figure = Figure((4.5, 4.2), layout="constrained")
    panel = figure.subplots()
    panel.plot([0.3, 1], [0.3, 1], ":", color="grey")
    for data in MAIN_SETS:
        bins = scored("default", data).report()["reliability"]
        panel.plot(bins["confidence"], bins["accuracy"], "o-", label=data, markersize=3)
    panel.set(xlabel="confidence in the likeliest main class", ylabel="share that is right", title="default")
    panel.legend()
    (Path(__file__).parents[1] / "docs/reliability.png").write_bytes(to_png(figure))


def methods() -> None:
    totals = {
        method: evaluate(open_model("paper"), val("stanford"), JOBS, options=Options(method=method))
        for method in get_args(Method)
    }
    print_table(
        ["paper on stanford", "main", "subclass"],
        [[name, shown(one, "main"), shown(one, "subclass")] for name, one in totals.items()],
    )


def _darker(rgb: np.ndarray) -> np.ndarray:
    return np.rint(rgb * 0.5 ** (1 / 2.2)).astype(np.uint8)  # half the light


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "greyscale": lambda rgb: np.array(ImageOps.grayscale(Image.fromarray(rgb)).convert("RGB")),
    "JPEG quality 30": lambda rgb: np.array(Image.open(io.BytesIO(encode(rgb, "JPEG", quality=30)))),
    "one stop darker": _darker,
    "motion blur, 5 of 320 pixels": lambda rgb: cv2.blur(rgb, (5, 1)),
}


def _change(name: str, photo: Photo, labels: np.ndarray) -> tuple[Photo, np.ndarray]:
    if name in CHANGES:
        return replace(photo, rgb=CHANGES[name](photo.rgb)), labels
    turn = cv2.getRotationMatrix2D((photo.size[0] / 2, photo.size[1] / 2), 5, 1)
    rgb = cv2.warpAffine(photo.rgb, turn, photo.size, borderMode=cv2.BORDER_REFLECT)
    return replace(photo, rgb=rgb), cv2.warpAffine(labels, turn, photo.size, flags=cv2.INTER_NEAREST)


def robustness() -> None:
    def change(model: str, name: str) -> str:
        changed = evaluate(open_model(model), val("stanford"), JOBS, change=partial(_change, name))
        return lead(changed, scored(model, "stanford"), "main")

    rows = ([name, change("fast", name), change("default", name)] for name in [*CHANGES, "5° of roll"])
    print_table(["change in main on stanford", "fast", "default"], rows)


def outdoor_facing() -> None:
    """The paper's photos have no label maps here, but their true class areas are known."""
    with (data_folder() / "geometric_context/class_areas.csv").open() as file:
        truth = {row["image"]: row for row in csv.DictReader(file)}
    photos = [example for example in val("geometric_context").examples if example.name in truth]
    names = ("support", "left", "center", "right", "porous", "solid", "sky")
    true = np.array([[int(truth[photo.name][name]) for name in names] for photo in photos], float)
    true /= true.sum(axis=1, keepdims=True)
    lopsided = np.abs(true[:, 1] - true[:, 3]) > 0.1
    rows = [["true", *(100 * true.mean(axis=0)).round(1), f"of {lopsided.sum()}"]]
    for model in ("paper", "default", "fast"):
        labeller = SurfaceLayout(model)
        maps = [labeller.label(photo.photo_path).maps(320).full for photo in photos]
        found = np.array([np.bincount(one.ravel(), minlength=8)[1:] / one.size for one in maps])
        agreed = np.sign(found[:, 1] - found[:, 3]) == np.sign(true[:, 1] - true[:, 3])
        rows.append([model, *(100 * found.mean(axis=0)).round(1), agreed[lopsided].sum()])
    print_table([f"area, {len(photos)} photos", *names, "lopsided photos on the right side"], rows)


def objects() -> None:
    """Boxes around solid regions that stand on support, against the same boxes moved above the true horizon."""
    labeller, wins = SurfaceLayout(), []
    for example in val("stanford").examples:
        photo, labels = example.load()
        layout = labeller.label(photo)
        _, regions, boxes, _ = cv2.connectedComponentsWithStats((labels == codes.SOLID).view(np.uint8))
        for region, (x, y, width, height, area) in enumerate(boxes.tolist()[1:], start=1):
            foot = regions[y + height - 1] == region
            stands = (
                y + height < len(labels)
                and np.isin(labels[y + height, foot], (codes.GROUND, codes.OTHER_SUPPORT)).mean() > 0.5
            )
            raised = min(example.horizon[0] - 5, y + height - 1)
            if area < 50 or not stands or raised < 1:
                continue
            kind = "person" if height > width else "car"
            pair = [
                {"box": [x, bottom - height, x + width, bottom], "score": 0.5, "class": kind}
                for bottom in (y + height, raised)
            ]
            real, moved = place_objects(read_boxes(json.dumps(pair).encode()), layout, find_viewpoint(layout))
            wins.append(real.score > moved.score)
    print(f"A standing box outranks its raised twin in {np.mean(wins):.1%} of {len(wins)} pairs.")


def shapes() -> None:
    """Portrait and 3:1 crops of the middle of each photo, against the same pixels of the whole photo's answer."""
    labeller, main_of = SurfaceLayout(), np.array([0, 1, 2, 2, 2, 2, 2, 3, 2, 2, 1])
    right: dict[str, list[tuple[float, float]]] = {"3:4": [], "3:1": []}
    for example in val("stanford").examples:
        photo, labels = example.load()
        whole, (width, height) = labeller.label(photo).maps().main, photo.size
        for name, (across, down) in {"3:4": (min(width, height * 3 // 4), height), "3:1": (width, width // 3)}.items():
            crop = np.s_[(height - down) // 2 :, (width - across) // 2 :]
            truth, before, rgb = (one[crop][:down, :across] for one in (main_of[labels], whole, photo.rgb))
            right[name].append(((before == truth).mean(), (labeller.label(rgb).maps().main == truth).mean()))
    print_table(
        ["main on stanford", "in the whole photo", "cropped"],
        [[name, *(100 * np.mean(one, axis=0)).round(1)] for name, one in right.items()],
    )


if __name__ == "__main__":
    run_parts(models, methods, robustness, shapes, outdoor_facing, objects)
