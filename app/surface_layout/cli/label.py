from pathlib import Path
from typing import Any

import click

from surface_layout.cli.api_options import CommandWithApiOptions
from surface_layout.cli.common import (
    EXISTING,
    FILE,
    FOLDER,
    device_option,
    every_option,
    index_option,
    jobs_option,
    model_option,
    option,
    scheduler_option,
    threads_option,
)
from surface_layout.core.hardware import Hardware


@click.command(cls=CommandWithApiOptions)
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--out", "-o", type=FOLDER, default="layouts", help="Gets a folder for each photo or frame.")
@model_option
@option("--include", default="confidence,labels,contours,horizon,overlay", help="Which outputs to write.")
@index_option
@option("--popup", is_flag=True, help="Also write a 3D model, popup.glb.")
@every_option
@option(
    "--camera", type=FILE, help="A ROS calibration or CameraInfo. Any lens adds a scan, a map and a top-down picture."
)
@option("--mask", type=FILE, help="An image that is white where the robot hides the ground.")
@jobs_option
@threads_option
@device_option
@scheduler_option
def label(
    inputs: tuple[Path, ...],
    out: Path,
    popup: bool,
    every: int,
    jobs: int,
    threads: int,
    device: str,
    scheduler: str | None,
    index: Path | None,
    **options: Any,
) -> None:
    """Label photos, folders of photos, and videos.

    Finished outputs are skipped, so the same command resumes. Nothing is ever overwritten.
    """
    from surface_layout.bulk.labelling import OutputPlan, label_all
    from surface_layout.bulk.models import ModelChoice

    files = {name: path.read_bytes() for name in ("camera", "mask") if (path := options.pop(name))}
    plan = OutputPlan.of({name: value for name, value in options.items() if value is not None}, files, popup=popup)
    model = ModelChoice.of(plan.options.model, index, Hardware(threads, device))
    summary = label_all(inputs, out, plan, model, every, jobs, scheduler)
    where = summary.last_folder if summary.done + summary.skipped == 1 else out
    click.echo(f"{summary}: {click.format_filename(where or out)}")
    if summary.failed:
        raise SystemExit(1)
