"""What `train` and `evaluate` do with a set before they use it."""

from collections.abc import Sequence
from pathlib import Path

import click

from surface_layout.core.limits import DEFAULT_MODEL
from surface_layout.models.store import open_model, open_predictor
from surface_layout.training.data.examples import DataSet
from surface_layout.training.evaluation.audit import Audit
from surface_layout.training.jobs import ONE_CORE


def audit(sets: Sequence[DataSet], cache: Path, *, trust_labels: bool) -> list[Audit]:
    """Print what the labels hold, and refuse those that contradict the most accurate model."""
    predictor, audits = open_predictor(open_model(DEFAULT_MODEL), ONE_CORE), []
    for data in (data.labelled() for data in sets if any(example.labels for example in data.examples)):
        audits.append(Audit.of(data, predictor, cache))
        click.echo(audits[-1])
        if not trust_labels:
            audits[-1].check_finished()
            audits[-1].check_mapping()
    return audits
