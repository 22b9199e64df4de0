from pathlib import Path

import click

from surface_layout.cli.common import EXISTING, FOLDER, every_option, jobs_option, scheduler_option
from surface_layout.core.limits import DEFAULT_MODEL


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING)
@click.option("--out", "-o", type=FOLDER, default="scene-index", help="The index to start, or to add to.")
@click.option("--model", default=DEFAULT_MODEL, help="The model whose confidences the index keeps.")
@every_option
@jobs_option
@scheduler_option
def index(inputs: tuple[Path, ...], out: Path, model: str, every: int, jobs: int, scheduler: str | None) -> None:
    """Build a scene index from unlabelled photos, for the model similar-scenes.

    Photos that it holds already are skipped, so the same command resumes. Bad files are reported and left out.
    """
    from surface_layout.bulk.indexing import index_all
    from surface_layout.bulk.pictures import Sampling
    from surface_layout.bulk.sources import find_sources

    summary = index_all(find_sources(inputs, out, Sampling(every)), out, model, jobs, scheduler=scheduler)
    click.echo(f"{summary}: {click.format_filename(out)}")
    if not summary.done + summary.skipped:
        raise SystemExit(1)
