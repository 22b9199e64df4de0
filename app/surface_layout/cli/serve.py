from typing import Any

import click

from surface_layout.cli.common import EXISTING, POSITIVE, core_count, index_option, option
from surface_layout.service.settings import Settings


@click.command()
@option("--host", default=Settings.host, help="0.0.0.0 lets other machines in.")
@option("--port", type=click.IntRange(1, 65535), default=Settings.port)
@option("--workers", type=click.IntRange(1), default=core_count, show_default="the CPU quota", help="Processes.")
@option(
    "--models", type=EXISTING, multiple=True, help="A model, or a folder of models, to serve beside the shipped ones."
)
@option(
    "--queue-size", type=click.IntRange(0), default=Settings.queue_size, help="Requests admitted beyond the workers."
)
@index_option
@option("--deadline-s", type=POSITIVE, default=Settings.deadline_s, help="For a photo's waiting and work.")
@option("--upload-timeout-s", type=POSITIVE, default=Settings.upload_timeout_s, help="How long an upload may stall.")
@option("--max-upload-mb", type=POSITIVE, default=Settings.max_upload_mb)
@option("--max-megapixels", type=POSITIVE, default=Settings.max_megapixels)
@option("--api-key", help="Require this key for /v1 and /metrics.")
@option("--cors-origins", multiple=True, help="Web origins whose pages may call the service.")
def serve(**settings: Any) -> None:
    """Run the HTTP service."""
    from surface_layout.service import server

    server.serve(Settings(**settings))
