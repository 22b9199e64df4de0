from pathlib import Path
from typing import Any

import click

from app.cli.common import EXISTING, FOLDER, jobs_option, model_option, option, scheduler_option
from app.limits import DEFAULT_MAP_SIZE


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--out", "-o", type=FOLDER, default="layouts", help="Gets a folder for each photo or frame.")
@model_option
@option("--include", default="confidence,labels,contours,horizon,overlay", help="Which outputs to write.")
@option("--max-size", type=int, default=DEFAULT_MAP_SIZE, help="The maps' longer side, at most.")
@option("--surface", default="navigable", metavar="navigable|support", help="What the contours follow.")
@option("--seed", type=int, default=0)
@option("--every", type=click.IntRange(1), default=1, help="Of a video, label every Nth frame.")
@jobs_option
@scheduler_option
def label(inputs: tuple[Path, ...], out: Path, every: int, jobs: int, scheduler: str | None, **options: Any) -> None:
    """Label photos, folders of photos, and videos.

    Finished outputs are skipped, so the same command resumes. Nothing is ever overwritten.
    """
    from app.bulk.labelling import Order, label_all
    from app.options import LayoutOptions, checked

    summary = label_all(inputs, out, Order(checked(LayoutOptions, options)), every, jobs, scheduler)
    where = summary.last_folder if summary.labelled + summary.skipped == 1 else out
    click.echo(f"{summary.labelled} labelled, {summary.skipped} already done, {summary.failed} failed: {where}")
    if summary.failed:
        raise SystemExit(1)
