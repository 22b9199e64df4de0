from pathlib import Path

import click

from surface_layout.cli.common import EXISTING, FOLDER, cache_option, classes_option, jobs_option, option


@click.command()
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@click.option("--out", required=True, type=FOLDER, help="The model's folder; its name is the model's.")
@click.option(
    "--recipe",
    type=click.Choice(["paper", "default", "similar-scenes"]),
    default="paper",
    help="`default` trains a network too.",
)
@click.option("--from", "base", metavar="MODEL", help="Fine-tune its network; or, for similar-scenes, build on it.")
@option("--steps", type=click.IntRange(1), help="Steps of network training.  [default: 6000; with --from, 400]")
@click.option("--unlabelled", type=EXISTING, multiple=True, help="For similar-scenes: more photos for its index.")
@click.option("--facing-only", type=EXISTING, multiple=True, help="A set that only teaches the trees how walls face.")
@classes_option
@cache_option
@jobs_option
def train(
    data: tuple[Path, ...],
    out: Path,
    recipe: str,
    base: str | None,
    steps: int | None,
    unlabelled: tuple[Path, ...],
    facing_only: tuple[Path, ...],
    classes: Path | None,
    cache: Path,
    jobs: int,
) -> None:
    """Build a model from labelled photos.

    Each DATA is a folder with images/ and labels/, or the paper's allimsegs2.mat. Run the same
    command again to resume.
    """
    from dataclasses import replace

    from surface_layout.models.store import check_destination, open_model, save_model
    from surface_layout.training import train as training
    from surface_layout.training.data.datasets import open_data_set
    from surface_layout.training.jobs import Cache
    from surface_layout.training.recipes import RECIPES
    from surface_layout.training.trees.scene_collection import with_scenes

    uses_scenes = "scene_prior" in RECIPES[recipe].parameters.cue_families
    fine_tunes = bool(base) and not uses_scenes
    if (unlabelled and not uses_scenes) or (facing_only and fine_tunes):
        raise click.UsageError("--unlabelled needs --recipe similar-scenes, and fine-tuning takes no --facing-only.")
    check_destination(out)
    sets = [open_data_set(path, classes).labelled() for path in data]
    if base and fine_tunes:
        model = training.fine_tune(open_model(base), sets, steps or training.FINE_TUNING_STEPS, Cache(cache), jobs)
    else:
        chosen = RECIPES[recipe]
        chosen = replace(chosen, network_steps=steps or chosen.network_steps)
        walls = [open_data_set(path, classes).labelled() for path in facing_only]
        start = with_scenes(base or "paper", sets, unlabelled, Cache(cache), jobs) if uses_scenes else None
        model = training.train(sets, chosen, Cache(cache), jobs, base=start, facing_only=walls)
    save_model(model, out)
    click.echo(f"Saved {out}. Serve it with: surface-layout serve --models {out}")
