import os
from typing import Any

import click

from surface_layout.cli.common import (
    EXISTING,
    device_option,
    index_option,
    option,
    positive,
    processes_option,
    threads_option,
)
from surface_layout.core.hardware import Hardware
from surface_layout.service.settings import Settings


@click.command()
@option("--host", default=Settings.host, help="0.0.0.0 lets other machines in.")
@option("--port", type=click.IntRange(1, 65535), default=Settings.port)
@processes_option("--workers")
@threads_option
@device_option
@option(
    "--models", type=EXISTING, multiple=True, help="A model, or a folder of models, to serve beside the shipped ones."
)
@option("--only", metavar="NAME", multiple=True, help="Serve only this model, to save memory. May be repeated.")
@option(
    "--queue-size", type=click.IntRange(0), default=Settings.queue_size, help="Requests admitted beyond the workers."
)
@index_option
@option("--deadline-s", type=positive, default=Settings.deadline_s, help="For a photo's waiting and work.")
@option("--upload-timeout-s", type=positive, default=Settings.upload_timeout_s, help="How long an upload may stall.")
@option("--max-upload-mb", type=positive, default=Settings.max_upload_mb)
@option("--max-megapixels", type=positive, default=Settings.max_megapixels)
@option("--api-key", help="Require this key for /v1 and /metrics.")
@option("--cors-origins", multiple=True, help="Web origins whose pages may call the service.")
def serve(threads: int, device: str, api_key: str | None, **settings: Any) -> None:
    """Run the HTTP service."""
    from surface_layout.service import server

    # An empty key is what an unset shell variable gives, and click takes an empty variable for none.
    key = os.environ.get("SURFACE_LAYOUT_API_KEY") if api_key is None else api_key
    if key is not None and not key.strip():
        raise click.UsageError("The API key is empty. Give one, or leave out --api-key and SURFACE_LAYOUT_API_KEY.")
    server.serve(Settings(hardware=Hardware(threads, device), api_key=key and key.strip(), **settings))
