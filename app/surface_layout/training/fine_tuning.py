"""Teaching a finished model its user's own scenes, and checking that it has become neither less safe nor less right."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from surface_layout.errors import DataSetError, OptionError
from surface_layout.models.model import Model
from surface_layout.models.network.predictor import NETWORK
from surface_layout.models.segments.model import BACKBONE
from surface_layout.training.data.datasets import FRAMES_OF_A_DRIVE
from surface_layout.training.data.examples import DataSet
from surface_layout.training.evaluation.metrics import metrics
from surface_layout.training.evaluation.scoring import evaluate

if TYPE_CHECKING:
    from surface_layout.training.network.recipes import NetworkTrainer

_FEWEST_PHOTOS = 4
_CHANCE = 0.5  # points of a figure: on a few photos, so much comes and goes at the edges of their masks
_FIGURES = ("safe_precision", "safe_recall", "wrongly_free_or_blocked", "main", "terrain")


def fine_tune(
    base: Model,
    labelled: Sequence[DataSet],
    teacher: Model,
    unlabelled: Sequence[DataSet],
    networks: NetworkTrainer,
    report: Callable[[str], None],
) -> Model:
    """Train the network further. Any trees stay: they have not seen these photos, so they are not fooled."""
    if not base.files.keys() & {BACKBONE, NETWORK}:
        raise OptionError(f"{base.name} has no network to fine-tune. Use --from default or fast, or leave --from out.")
    if unlabelled and teacher.version == base.version:
        raise OptionError(f"--unlabelled needs a better model than {base.name} to learn from. Use --from fast.")
    # Each photo costs a pass of the teacher and a megabyte, and the steps would never get to thousands.
    unlabelled = [data.thinned(max(FRAMES_OF_A_DRIVE, networks.steps)) for data in unlabelled]
    # Labels are the better judge. Without any, the teacher's answers stand in for them.
    kept, held_out = zip(*map(_split, labelled or unlabelled), strict=True)
    files = networks.fine_tuned(base, kept if labelled else [], teacher, unlabelled if labelled else kept)
    data = base.manifest.training_data | {data.name: len(data.examples) for data in [*labelled, *unlabelled]}
    model = replace(base, manifest=base.manifest.model_copy(update={"training_data": data}), files=base.files | files)

    judges = DataSet("held out", tuple(example for data in held_out for example in data.examples))
    # A timid model never touches a rim, so with those counted it would look safer than one that is right to a pixel.
    before, after = (
        metrics(evaluate(one, judges, networks.jobs, against=None if labelled else teacher, rims=False).total())
        for one in (base, model)
    )
    truth = "their labels" if labelled else f"the answers of {teacher.name}"
    report(f"On {len(judges.examples)} photos that were held out, against {truth}, in percent:")
    report(f"  {'':<26}{'before':>8}{'after':>8}")
    for name in (name for name in _FIGURES if not np.isnan([before[name], after[name]]).all()):
        report(f"  {name.replace('_', ' '):<26}{before[name]:8.2f}{after[name]:8.2f}")
    if np.isnan(after["wrongly_free_or_blocked"]):
        raise DataSetError("The held-out photos lack ground or all else, so the model cannot be checked, nor saved.")
    # A model that frees nothing has no precision. After one, most of what is freed must still be ground.
    if after["safe_precision"] < np.nan_to_num(before["safe_precision"], nan=95) - _CHANCE:
        raise DataSetError("Safe precision fell, so the model is not saved. Check the labels, or add more photos.")
    if after["wrongly_free_or_blocked"] > before["wrongly_free_or_blocked"] + _CHANCE:
        raise DataSetError(f"More is wrongly free or blocked, so the model is not saved. Check {truth}, or add photos.")
    if not after["safe_recall"]:
        raise DataSetError(f"No ground is free any more, so the model is not saved. Check {truth}, or add photos.")
    return model


def _split(data: DataSet) -> tuple[DataSet, DataSet]:
    """By the set's own valid folder; or a fifth is held out."""
    count = len(data.examples)
    if count < _FEWEST_PHOTOS:
        raise DataSetError(f"{data.name} has {count} photos. Fine-tuning needs {_FEWEST_PHOTOS}, to check on some.")
    if data.examples[0].held_out is None:
        run = max(1, count // 25)  # neighbouring frames are much alike, so they stay together
        flagged = (replace(one, held_out=number // run % 5 == 2) for number, one in enumerate(data.examples))
        data = replace(data, examples=tuple(flagged))
    return data.split(0)
