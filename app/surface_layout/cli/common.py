"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from surface_layout.core.hardware import Hardware
from surface_layout.core.limits import DEFAULT_MODEL

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def positive(text: str | float) -> float:
    """A type for options. Unlike click's ranges, it refuses NaN."""
    if not 0 < float(text) <= 1e6:
        raise ValueError(f"{text} is not a number above 0 and up to a million.")
    return float(text)


def variable_settings(name: str) -> dict[str, Any]:
    """Makes an option a variable too: --max-size is SURFACE_LAYOUT_MAX_SIZE."""
    return {"envvar": "SURFACE_LAYOUT_" + name.removeprefix("--").upper().replace("-", "_"), "show_envvar": True}


def option[Command: Callable[..., Any]](name: str, *more: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, *more, **variable_settings(name), **settings)


def core_count(threads: int = 1) -> int:
    """How many processes with this many threads each the machine has room for."""
    import joblib  # unlike os.cpu_count, it honours a container's quota

    return max(1, int(joblib.cpu_count()) // threads)


def _processes() -> int:
    return core_count(click.get_current_context().params.get("threads") or 1)


def processes_option[Command: Callable[..., Any]](name: str) -> Callable[[Command], Command]:
    return option(name, type=click.IntRange(1), default=_processes, show_default="to fill the cores", help="Processes.")


jobs_option = processes_option("--jobs")
model_option = option("--model", default=DEFAULT_MODEL, help="A shipped model's name, or a model's folder.")
classes_option = option(
    "--classes", type=FILE, help="YAML that maps your classes to ours, for sets without a classes.yaml."
)
cache_option = option("--cache", type=FOLDER, default=".surface-layout-cache", help="Where finished steps are kept.")
scheduler_option = option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster (needs the `dask` extra).")
index_option = option("--index", type=EXISTING, help="Your own scene index, for models that use similar scenes.")
every_option = option("--every", type=click.IntRange(1), default=1, help="Of a recording, take every Nth frame.")
topic_option = option("--topic", help="Of a bag that has several, the topic of the images.")
camera_option = option(
    "--camera", type=FILE, help="The lens: a calibration from ROS, OpenCV or Kalibr, or a CameraInfo."
)
threads_option = option(
    "--threads", type=click.IntRange(1), default=Hardware.threads, is_eager=True, help="Cores for one photo's network."
)
device_option = option(
    "--device", default=Hardware.device, help="Where networks run: auto, cpu, cuda, cuda:1, openvino…"
)
trust_option = click.option("--trust-labels", is_flag=True, help="Use labels even if they mostly contradict the model.")
painted_option = click.option("--painted-only", is_flag=True, help="Leave out the photos on which nothing is painted.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what an earlier run wrote there.")


def check_unused(path: Path, *, overwrite: bool) -> None:
    """Before the work starts: a file must not exist, and a folder must be empty."""
    if not overwrite and (any(path.iterdir()) if path.is_dir() else path.is_file()):
        raise click.ClickException(f"{path} exists. Choose another name, or add --overwrite to replace it.")
