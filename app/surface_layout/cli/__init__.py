"""The `surface-layout` command. Each command imports its work when it runs, so that --help is instant."""

import signal
import sys

import click

import surface_layout
from surface_layout.cli.calibrate import calibrate
from surface_layout.cli.evaluate import evaluate
from surface_layout.cli.index import index
from surface_layout.cli.label import label
from surface_layout.cli.pick import pick
from surface_layout.cli.reproduce import reproduce
from surface_layout.cli.serve import serve
from surface_layout.cli.train import train
from surface_layout.errors import SurfaceLayoutError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        # As for Ctrl-C, unfinished files are removed and finished work is saved.
        before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            return super().invoke(ctx)
        except (SurfaceLayoutError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            extra = _EXTRAS.get(error.name or "")
            if extra is None:
                raise
            raise click.ClickException(
                f'This needs {error.name}, from the `{extra}` extra. In a checkout: pip install ".[{extra}]"'
            ) from error


_EXTRAS = {
    **dict.fromkeys(("torch", "onnx", "safetensors", "huggingface_hub"), "network"),
    **dict.fromkeys(("dask", "distributed"), "dask"),
    **dict.fromkeys(("av", "rosbags"), "video"),
    **dict.fromkeys(("lightgbm", "pycocotools"), "train"),
    "matplotlib": "plots",
}


@click.group(
    cls=_Commands,
    commands=[serve, label, calibrate, pick, train, evaluate, index, reproduce],
    context_settings={"show_default": True},
)
@click.version_option(surface_layout.__version__, prog_name="surface-layout")
def main() -> None:
    """Read the 3D layout of a scene from one photo."""
