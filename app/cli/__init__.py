"""The `surface-layout` command. Each command imports its work when it runs, so that --help is instant."""

import click

import app
from app.cli.evaluate import evaluate
from app.cli.index import index
from app.cli.label import label
from app.cli.reproduce import reproduce
from app.cli.serve import serve
from app.cli.train import train
from app.errors import SurfaceLayoutError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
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
    "matplotlib": "plots",
}


@click.group(
    cls=_Commands, commands=[serve, label, train, evaluate, index, reproduce], context_settings={"show_default": True}
)
@click.version_option(app.__version__, prog_name="surface-layout")
def main() -> None:
    """Read the 3D layout of a scene from one photo."""
