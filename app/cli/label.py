from pathlib import Path
from typing import Any

import click

from app.cli.common import (
    EXISTING,
    FILE,
    FOLDER,
    every_option,
    index_option,
    jobs_option,
    model_option,
    option,
    scheduler_option,
)
from app.limits import DEFAULT_MAP_SIZE


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--out", "-o", type=FOLDER, default="layouts", help="Gets a folder for each photo or frame.")
@model_option
@option("--include", default="confidence,labels,contours,horizon,overlay", help="Which outputs to write.")
@option("--max-size", type=int, default=DEFAULT_MAP_SIZE, help="The maps' longer side, at most.")
@option("--surface", default="navigable", metavar="navigable|support", help="What the contours follow.")
@option("--method", default="multiple", help="Or superpixels, single, crf, annealing, annealing-average.")
@option("--beta", type=float, default=1.0, help="For crf: the weight of the pairwise term.")
@index_option
@option("--seed", type=int, default=0)
@option("--popup", is_flag=True, help="Also write a 3D model, popup.glb.")
@every_option
@option(
    "--camera", type=FILE, help="A ROS calibration or CameraInfo. Any lens adds a scan, a map and a top-down picture."
)
@option("--hfov-deg", type=float, help="The lens as a horizontal field of view.")
@option("--fx", type=float, help="The lens as a focal length in pixels.")
@option("--fy", type=float)
@option("--cx", type=float)
@option("--cy", type=float)
@option("--rectified", is_flag=True, default=None, help="Use the calibration's P, not K and D.")
@option("--height-m", type=float, help="The camera's height above the ground.")
@option("--pitch-deg", type=float, help="Positive looks down.")
@option("--roll-deg", type=float, help="Positive lowers the right side.")
@option("--estimate-pose", is_flag=True, default=None, help="Take pitch and roll from the horizon.")
@option("--mask", type=FILE, help="An image that is white where the robot hides the ground.")
@option("--range-max-m", type=float, help="How far to look.  [default: 10]")
@option("--resolution-m", type=float, help="The side of a map cell.  [default: 0.05]")
@option("--free-level", type=float, help="Ground is free from this confidence up.  [default: 0.75]")
@jobs_option
@scheduler_option
def label(
    inputs: tuple[Path, ...],
    out: Path,
    popup: bool,
    every: int,
    jobs: int,
    scheduler: str | None,
    index: Path | None,
    **options: Any,
) -> None:
    """Label photos, folders of photos, and videos.

    Finished outputs are skipped, so the same command resumes. Nothing is ever overwritten.
    """
    from app.bulk.labelling import Order, label_all

    files = {name: path.read_bytes() for name in ("camera", "mask") if (path := options.pop(name))}
    order = Order.of({name: value for name, value in options.items() if value is not None}, files, index, popup=popup)
    summary = label_all(inputs, out, order, every, jobs, scheduler)
    where = summary.last_folder if summary.done + summary.skipped == 1 else out
    click.echo(f"{summary}: {where}")
    if summary.failed:
        raise SystemExit(1)
