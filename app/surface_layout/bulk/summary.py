"""How a run over many files went. One bad file fails alone."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from surface_layout.bulk.pictures import Picture
from surface_layout.bulk.sources import Source
from surface_layout.errors import SurfaceLayoutError


@dataclass
class Summary:
    done: int = 0
    skipped: int = 0
    failed: int = 0
    last_folder: Path | None = None
    quiet: bool = False

    def __str__(self) -> str:
        return f"{self.done} done, {self.skipped} done before, {self.failed} failed"

    def fail(self, name: Path, cause: object) -> None:
        self.failed += 1
        if not self.quiet:
            tqdm.write(f"{name}: {cause}", sys.stderr)

    def readable(self, sources: Sequence[Source]) -> Iterator[Picture]:
        for source in sources:
            try:
                yield from source.pictures()
            except (SurfaceLayoutError, OSError) as error:
                self.fail(source.path, error)
