from pathlib import Path

import click

from surface_layout.cli.common import EXISTING, FOLDER, every_option, jobs_option, option, topic_option


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--out", "-o", type=FOLDER, default="to-label", help="A new folder for the frames and their polygons.")
@click.option("--model", default="fast", help="The model that is to learn.")
@option("--count", type=click.IntRange(1, 1000), default=36, help="How many frames to pick.")
@option("--format", "kind", type=click.Choice(["labelme", "coco"]), default="labelme", help="CVAT imports coco.")
@every_option
@topic_option
@jobs_option
def pick(
    inputs: tuple[Path, ...], out: Path, model: str, count: int, kind: str, every: int, topic: str | None, jobs: int
) -> None:
    """Pick the frames of a video, a bag or a folder that are most doubtful and least alike, for you to label.

    They come with the model's own polygons. Correct those, and give the folder to `train --from`.
    """
    from surface_layout.bulk.models import ModelChoice
    from surface_layout.bulk.picking import pick_frames
    from surface_layout.bulk.pictures import Sampling
    from surface_layout.bulk.sources import find_sources

    if out.is_dir() and any(out.iterdir()):  # it may hold hours of corrections
        raise click.ClickException(f"{out} exists. Choose a new folder with --out.")
    sources = find_sources(inputs, out, Sampling(every, topic))
    summary = pick_frames(sources, out, ModelChoice.of(model), count, kind, jobs)
    click.echo(f"Picked {summary.done} frames, with model-labelled polygons to correct: {click.format_filename(out)}")
    if summary.failed:
        raise SystemExit(1)
