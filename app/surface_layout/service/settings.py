"""What an operator can set. Each field is an option of `serve` and a SURFACE_LAYOUT_* variable."""

from dataclasses import dataclass, field
from pathlib import Path

from surface_layout.core.hardware import Hardware
from surface_layout.core.limits import MAX_MEGAPIXELS, MAX_UPLOAD_MB


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    hardware: Hardware = field(default_factory=Hardware)
    models: tuple[Path, ...] = ()
    only: tuple[str, ...] = ()
    index: Path | None = None
    queue_size: int = 16
    deadline_s: float = 30.0
    upload_timeout_s: float = 10.0
    max_upload_mb: float = MAX_UPLOAD_MB
    max_megapixels: float = MAX_MEGAPIXELS
    api_key: str | None = field(default=None, repr=False)
    cors_origins: tuple[str, ...] = ()

    @property
    def places(self) -> int:
        """How many requests are admitted at once, and how many streams beside them."""
        return self.workers + self.queue_size

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_mb * 2**20)
