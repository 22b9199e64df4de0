from pathlib import Path
from typing import Any

import click

from surface_layout.cli.api_options import CommandWithApiOptions
from surface_layout.cli.common import (
    FILE,
    FOLDER,
    camera_option,
    device_option,
    every_option,
    index_option,
    jobs_option,
    model_option,
    option,
    scheduler_option,
    threads_option,
    topic_option,
)
from surface_layout.core.hardware import Hardware


@click.command(cls=CommandWithApiOptions)
@click.argument("inputs", nargs=-1, required=True)
@click.option("--out", "-o", type=FOLDER, default="layouts", help="Gets a folder for each photo or frame.")
@model_option
@option("--include", default="confidence,labels,contours,horizon,overlay", help="Which outputs to write.")
@index_option
@option("--popup", is_flag=True, help="Also write a 3D model, popup.glb.")
@option("--cutout", is_flag=False, flag_value="sky", metavar="[MAPS]", help="Also write cutout.png of these.")
@option("--as-video", is_flag=True, help="For each sequence, write one annotated video and one JSON-lines file.")
@every_option
@option("--frames", type=click.IntRange(1), help="Of a recording or a camera, take no more than this many frames.")
@topic_option
@camera_option
@option("--mask", type=FILE, help="An image that is white where the robot hides the ground.")
@jobs_option
@threads_option
@device_option
@scheduler_option
def label(
    inputs: tuple[str, ...],
    out: Path,
    popup: bool,
    as_video: bool,
    every: int,
    frames: int | None,
    topic: str | None,
    jobs: int,
    threads: int,
    device: str,
    scheduler: str | None,
    index: Path | None,
    **options: Any,
) -> None:
    """Label photos, folders of photos, videos, ROS 2 bags, a camera (/dev/video0) or a stream (rtsp://…).

    With a lens, a height and a pitch it also writes a scan and a map. Finished outputs are skipped, so the same
    command resumes. Nothing is ever overwritten.
    """
    from surface_layout.bulk.models import ModelChoice
    from surface_layout.bulk.pictures import Sampling
    from surface_layout.bulk.plan import Plan
    from surface_layout.bulk.sources import find_sources

    cutout = options.pop("cutout")
    options["keep"] = options["keep"] or cutout
    if as_video and (popup or options["keep"]):
        raise click.UsageError("--popup and --cutout make a file for each frame, and do not go with --as-video.")
    sources = find_sources(inputs, out, Sampling(every, topic, frames))
    files = {name: path.read_bytes() for name in ("camera", "mask") if (path := options.pop(name))}
    given = {name: value for name, value in options.items() if value is not None}
    plan = Plan(ModelChoice.of(given["model"], index, Hardware(threads, device)), given, files, popup)
    plan.check(bags_only=all(source.kind == "bag" for source in sources))
    jobs = 1 if any(source.kind == "live" for source in sources) else jobs  # frames would only wait in their queue
    if as_video:
        from surface_layout.bulk.sequences import label_sequences as run
    else:
        from surface_layout.bulk.labelling import label_all as run
    summary = run(sources, out, plan, jobs, scheduler)
    where = summary.last_folder if summary.done + summary.skipped == 1 or as_video else out
    click.echo(f"{summary}: {click.format_filename(where or out)}")
    if summary.failed:
        raise SystemExit(1)
