"""Each picture's folder of outputs: complete or absent, and never written over."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

REPLY_FILE = "layout.json"


def key_of(folder: Path) -> str | None:
    """The key of the output in this folder; None if it holds no output of ours."""
    if not os.path.isfile(folder / REPLY_FILE):  # reading a pipe would wait for ever
        return None
    try:
        return json.loads((folder / REPLY_FILE).read_bytes())["key"]
    except OSError, ValueError, KeyError, TypeError:
        return None


def find_output(folder: Path, key: str) -> Path | None:
    """Where the output with this key is, if it has been written."""
    return next((candidate for candidate in _candidates(folder, key) if key_of(candidate) == key), None)


def write_output(folder: Path, key: str, files: dict[str, bytes]) -> Path:
    """Into `folder`, or beside it if that holds something else: another photo's output, or other options'."""
    if written := find_output(folder, key):  # the same photo was given twice
        return written
    with drafting(folder) as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content)
        return publish(draft, folder, key)


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder beside `folder`, which is gone at the end unless it has been published."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        Path(scratch, "output").mkdir()
        yield Path(scratch, "output")


def publish(draft: Path, folder: Path, key: str) -> Path:
    for target in _candidates(folder, key):
        try:
            return draft.rename(target)  # it fails if the name is taken, even by a run at this same moment
        except OSError:
            if not os.path.lexists(target):
                raise
            if key_of(target) == key:
                return target
    raise FileExistsError(f"{target} exists but is not a whole output. Remove it.")


def _candidates(folder: Path, key: str) -> tuple[Path, Path]:
    start = folder.name[:200]
    while len(os.fsencode(start)) > 246:  # a file system counts a name's length in bytes
        start = start[:-1]
    return folder, folder.with_name(f"{start}-{key[:8]}")
