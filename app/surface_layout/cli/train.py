from pathlib import Path
from typing import Any

import click

from surface_layout.cli.common import (
    EXISTING,
    FOLDER,
    cache_option,
    classes_option,
    device_option,
    jobs_option,
    option,
    overwrite_option,
    painted_option,
    topic_option,
    trust_option,
)
from surface_layout.core.limits import DEFAULT_MODEL

_STEPS = {"default": 10_000, "fast": 20_000, "fine-tuning": 400}
# The recipes that each of these options goes with.
_GOES_WITH = {
    "--unlabelled": ("default", "fast", "fine-tuning", "similar-scenes"),
    "--facing-only": ("paper", "default"),
    "--teacher": ("default", "fast", "fine-tuning", "similar-scenes"),
    "--warm-start": ("default", "fast"),
    "--large-teacher": ("default", "fast"),
}


@click.command()
@click.argument("data", nargs=-1, type=EXISTING)
@click.option("--out", required=True, type=FOLDER, help="The model's folder; its name is the model's.")
@click.option(
    "--recipe",
    type=click.Choice(["paper", "default", "fast", "similar-scenes"]),
    default="paper",
    help="`default` trains a network too, and `fast` a network alone.",
)
@click.option("--from", "base", metavar="MODEL", help="Fine-tune its network; or, for similar-scenes, build on it.")
@click.option("--teacher", metavar="MODEL", help=f"The model that labels --unlabelled.  [default: {DEFAULT_MODEL}]")
@click.option("--warm-start", metavar="MODEL", help="Start from this model's network, not from the pretrained one.")
@click.option("--large-teacher", is_flag=True, help="Train DINOv2-base first, and learn from it too. For a GPU.")
@option("--steps", type=click.IntRange(1), help=f"Steps of network training.  [default: {_STEPS}]")
@click.option("--indoor", type=EXISTING, multiple=True, help="One more set, whose ground is all indoor floor.")
@click.option("--furnished", type=EXISTING, multiple=True, help="Likewise, and its not_navigable is furniture tops.")
@click.option("--unlabelled", type=EXISTING, multiple=True, help="Photos or a recording with no labels.")
@topic_option
@click.option("--facing-only", type=EXISTING, multiple=True, help="A set that only teaches the trees how walls face.")
@overwrite_option
@classes_option
@painted_option
@trust_option
@cache_option
@jobs_option
@option("--threads", "network_threads", type=click.IntRange(1), help="For network training.  [default: --jobs]")
@device_option
def train(out: Path, recipe: str, base: str | None, classes: Path | None, cache: Path, jobs: int, **given: Any) -> None:
    """Build a model from labelled photos.

    Each DATA is a folder with images/ and labels/, an export of Roboflow, CVAT, LabelMe, COCO or YOLO, or the
    paper's allimsegs2.mat. Run the same command again to resume.
    """
    from surface_layout.bulk.pictures import Sampling
    from surface_layout.bulk.sources import find_sources
    from surface_layout.cli.labelled_sets import audit
    from surface_layout.core.hardware import Hardware
    from surface_layout.models.model import Model
    from surface_layout.models.store import check_destination, open_model, save_model
    from surface_layout.training import train as training
    from surface_layout.training.data.datasets import open_data_set, open_photos
    from surface_layout.training.evaluation.audit import check_teaches_both
    from surface_layout.training.fine_tuning import fine_tune
    from surface_layout.training.jobs import Cache
    from surface_layout.training.recipes import RECIPES
    from surface_layout.training.similar_scenes import add_scenes

    recipe = "fine-tuning" if base and recipe != "similar-scenes" else recipe
    for flag, recipes in _GOES_WITH.items():
        if given[flag[2:].replace("-", "_")] and recipe not in recipes:
            raise click.UsageError(f"{flag} goes with --recipe {' or '.join(recipes)}, and not with {recipe}.")
    if recipe not in _STEPS and given["device"] not in ("auto", "cpu"):
        raise click.UsageError(f"--recipe {recipe} trains only trees, which need --device cpu.")
    if cache.resolve().is_relative_to(out.resolve()):
        raise click.UsageError(f"--out would hold the cache, {cache}. Choose a folder for the model alone.")
    check_destination(out, overwrite=given["overwrite"])
    sets = [open_data_set(path, classes).labelled() for path in given["data"]]
    for kind in ("indoor", "furnished"):
        sets += [open_data_set(path, classes).labelled().indoors(furnished=kind == "furnished") for path in given[kind]]
    sets = [one.painted() for one in sets] if given["painted_only"] else sets
    if not sets and not (recipe == "fine-tuning" and given["unlabelled"]):
        raise click.UsageError("Name at least one set of labelled photos; or with --from, --unlabelled frames.")
    if sets:
        check_teaches_both(audit(sets, cache, trust_labels=given["trust_labels"]))
    kept, networks = Cache(cache), None
    if recipe in _STEPS:
        from surface_layout.training.network.recipes import NetworkTrainer  # only this needs torch

        hardware = Hardware(given["network_threads"] or jobs, given["device"])
        networks = NetworkTrainer(given["steps"] or _STEPS[recipe], kept, jobs, hardware, given["large_teacher"])

    warm_start = open_model(given["warm_start"]) if given["warm_start"] else None
    teacher = given["teacher"] or DEFAULT_MODEL
    paths, topic = given["unlabelled"], given["topic"]
    if recipe == "similar-scenes":
        sources = find_sources(paths, cache, Sampling(topic=topic)) if paths else []
        model: Model = add_scenes(open_model(base or "paper"), open_model(teacher), sets, sources, kept, jobs)
    elif networks and recipe != "default":
        more = [open_photos(path, cache, topic) for path in paths]
        if base:
            model = fine_tune(open_model(base), sets, open_model(teacher), more, networks, click.echo)
        else:
            model = training.distil(open_model(teacher), sets, more, networks, warm_start)
    else:
        model = training.train(
            sets,
            RECIPES[recipe],
            kept,
            jobs,
            facing_only=[open_data_set(path, classes).labelled() for path in given["facing_only"]],
            networks=networks,
            warm_start=warm_start,
            teacher=open_model(teacher) if given["teacher"] or paths or given["large_teacher"] else None,
            unlabelled=[open_photos(path, cache, topic) for path in paths],
        )
    save_model(model, out, overwrite=given["overwrite"])
    click.echo(f"Saved {out}. Serve it with: surface-layout serve --models {out}")
