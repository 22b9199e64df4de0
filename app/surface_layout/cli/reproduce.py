from pathlib import Path

import click

from surface_layout.cli.common import (
    EXISTING,
    FOLDER,
    cache_option,
    check_unused,
    classes_option,
    index_option,
    jobs_option,
    overwrite_option,
)


@click.command()
@click.argument("data", type=EXISTING)
@click.option("--test", type=EXISTING, help="Test on this set, in place of cross-validation.")
@click.option("--indoor", type=EXISTING, help="An indoor set, for the experiment of section 8.7.")
@click.option("--indoor-photos", type=click.IntRange(5), default=92, help="How many of it to use; the paper had 92.")
@click.option("--out", "-o", type=FOLDER, default="experiments", help="Gets tables.md, results.json and the plots.")
@overwrite_option
@index_option
@classes_option
@cache_option
@jobs_option
def reproduce(
    data: Path,
    test: Path | None,
    indoor: Path | None,
    indoor_photos: int,
    out: Path,
    overwrite: bool,
    index: Path | None,
    classes: Path | None,
    cache: Path,
    jobs: int,
) -> None:
    """Rerun the experiments of both papers on a labelled set.

    With the paper's allimsegs2.mat and its rand_indices.mat beside it, the folds are the paper's.
    Run the same command again to resume.
    """
    from dataclasses import replace

    import orjson

    from surface_layout.core.files import write_atomically
    from surface_layout.models.segments.similar_scenes.index import SceneIndex
    from surface_layout.models.store import INDEX, find_models
    from surface_layout.training.data.datasets import open_data_set
    from surface_layout.training.experiments import plots, protocol, run, tables, variants
    from surface_layout.training.jobs import Cache

    check_unused(out, overwrite=overwrite)
    photos = open_data_set(data, classes)
    indices = (data if data.is_dir() else data.parent) / protocol.INDICES_FILE
    if indices.is_file() and not test:
        chosen = protocol.paper_protocol(photos, indices)
    else:
        chosen = protocol.random_protocol(photos.labelled(), open_data_set(test, classes).labelled() if test else None)
    rooms = None
    if indoor:
        rooms = open_data_set(indoor, classes).labelled()
        rooms = replace(rooms, examples=tuple(rooms.examples[i] for i in protocol.shuffled(rooms)[:indoor_photos]))
    scenes = SceneIndex(index or find_models()["similar-scenes"] / INDEX)

    outcome = run.run_experiments(chosen, rooms, scenes, variants.Trainer(Cache(cache), jobs))
    text = tables.write_tables(outcome)
    results = [results for results in (outcome.results, outcome.indoor) if results]
    accuracies = {trial: one.accuracy(trial) for one in results for trial in one.trials}
    files = {"tables.md": text.encode(), "results.json": orjson.dumps(accuracies, option=orjson.OPT_INDENT_2)}
    for name, content in (files | plots.draw_plots(outcome)).items():
        write_atomically(out / name, content)
    click.echo(text)
