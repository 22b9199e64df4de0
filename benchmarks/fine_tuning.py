"""What fine-tuning `fast` gains and what it loses, through the command that users run. Its models are thrown away."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
from PIL import Image

from benchmarks.measuring import data_folder, milliseconds, print_table, run_parts
from benchmarks.robots import patches_right
from surface_layout.models.store import open_model
from surface_layout.training.data import codes
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.evaluation.metrics import metrics
from surface_layout.training.evaluation.scoring import evaluate
from tests.servers import COMMAND


def _train(folder: str, *arguments: str) -> str:
    command = [*COMMAND, "train", *arguments, "--from", "fast", "--out", "tuned"]
    print(f"Training took {milliseconds(subprocess.run, command, cwd=folder, check=True) / 1000:.0f} s.")
    return f"{folder}/tuned"


def _figures(model: str, data: DataSet, against: str | None = None) -> dict[str, float]:
    return metrics(
        evaluate(open_model(model), data, joblib.cpu_count(), against=against and open_model(against)).total()
    )


def _write_floor_masks(examples: Sequence[Example], folder: Path) -> None:
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for example in examples:
        shutil.copy(example.photo_path, folder / "images")
        Image.fromarray(np.uint8(example.load()[1] == codes.GROUND)).save(folder / f"labels/{example.name}.png")
    (folder / "classes.yaml").write_text("support: 1\nnot_ground: background")


def with_labels() -> None:
    """On every other one of 60 frames at one end of the lobby, as floor and background. Scored on 50 at the other."""
    lobby, rooms = (open_data_set(data_folder() / name / "val") for name in ("lobby", "nyu"))
    rows = []
    for end, frames in {"start": lobby.examples, "end": lobby.examples[::-1]}.items():
        with tempfile.TemporaryDirectory() as folder:
            _write_floor_masks(frames[:60:2], Path(folder, "floor"))
            wrong = {}
            for name, model in {"fast": "fast", "fine-tuned": _train(folder, "floor"), "default": "default"}.items():
                wrong[name] = _figures(model, replace(lobby, examples=frames[-50:]))["wrongly_free_or_blocked"]
                seen, elsewhere = patches_right(model, "rover")[False], _figures(model, rooms)
                figures = wrong[name], elsewhere["safe_precision"], elsewhere["safe_recall"]
                rows.append([end, name, *(f"{one:.2f}" for one in figures), f"{sum(seen)} of {len(seen)}"])
        print(f"From the {end}, fine-tuning cuts the error by {1 - wrong['fine-tuned'] / wrong['fast']:.1%}.")
    scored = "other end, wrongly free or blocked", "nyu, safe precision", "nyu, safe recall", "rover, obstacles seen"
    print_table(["labelled at the drive's", "model", *scored], rows)


def without_labels() -> None:
    """On the first half of the rover's frames. It is scored on the second half, against `default`."""
    rover = open_data_set(data_folder() / "rover/val")
    half = len(rover.examples) // 2
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "frames").mkdir()
        for example in rover.examples[:half]:
            shutil.copy(example.photo_path, Path(folder, "frames"))
        rows = []
        for name, model in {"fast": "fast", "taught": _train(folder, "--unlabelled", "frames")}.items():
            found = _figures(model, replace(rover, examples=rover.examples[half:]), against="default")
            rows.append(
                [name, *(f"{found[one]:.2f}" for one in ("wrongly_free_or_blocked", "safe_precision", "safe_recall"))]
            )
    print_table(["rover, against default", "wrongly free or blocked", "safe precision", "safe recall"], rows)


if __name__ == "__main__":
    run_parts(with_labels, without_labels)
