from pathlib import Path

import click

from surface_layout.cli.common import (
    EXISTING,
    cache_option,
    check_unused,
    classes_option,
    index_option,
    jobs_option,
    model_option,
    option,
    overwrite_option,
    painted_option,
    trust_option,
)


@click.command()
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@model_option
@option("--method", help="As for `label`.")
@index_option
@click.option("--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), default="evaluation.json")
@overwrite_option
@classes_option
@painted_option
@trust_option
@cache_option
@jobs_option
def evaluate(
    data: tuple[Path, ...],
    model: str,
    method: str | None,
    index: Path | None,
    json_file: Path,
    overwrite: bool,
    classes: Path | None,
    painted_only: bool,
    trust_labels: bool,
    cache: Path,
    jobs: int,
) -> None:
    """Print a model's figures and confusion matrices on labelled photos, and write them as JSON."""
    import json

    from surface_layout.api.options import Options
    from surface_layout.cli.labelled_sets import audit
    from surface_layout.core.files import write_atomically
    from surface_layout.core.validation import checked
    from surface_layout.models.store import open_model
    from surface_layout.training.data.datasets import open_data_set
    from surface_layout.training.evaluation import scoring

    check_unused(json_file, overwrite=overwrite)
    options = checked(Options, {"method": method} if method else {})
    opened, reports = open_model(model, index), {}
    sets = [open_data_set(path, classes) for path in data]
    sets = [one.painted() for one in sets] if painted_only else sets
    audit(sets, cache, trust_labels=trust_labels)
    for path, data_set in zip(data, sets, strict=True):
        name = str(path) if data_set.name in reports else data_set.name
        reports[name] = scoring.evaluate(opened, data_set, jobs, options=options).report()
        click.echo(scoring.format_report(name, reports[name]))
    document = {"model": {"name": opened.name, "version": opened.version}, "method": options.method, "sets": reports}
    check_unused(json_file, overwrite=overwrite)  # another run may have ended first
    write_atomically(json_file, json.dumps(document, indent=1).encode())
