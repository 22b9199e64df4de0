"""`surface-layout label`. Only this process touches files, so a cluster's workers need no shared disk."""

import errno
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from surface_layout.api.request import Request
from surface_layout.bulk.outputs import find_output, write_output
from surface_layout.bulk.parallel import in_parallel
from surface_layout.bulk.pictures import Frame, Picture
from surface_layout.bulk.plan import Plan
from surface_layout.bulk.sources import Source
from surface_layout.bulk.summary import Summary
from surface_layout.errors import SurfaceLayoutError
from surface_layout.navigation.steadying import History


@dataclass(frozen=True)
class _Task:
    """A worker turns its picture into `files`; or into a `request` if they must wait for the frames before."""

    plan: Plan
    name: Path
    key: str
    frame: Frame | None
    picture: Picture | None  # none if its output exists
    files: dict[str, bytes] | None = None
    request: Request | None = None
    error: str | None = None

    def finished(self, request: Request, histories: tuple[History, History] | None) -> _Task:
        head = {"key": self.key, **({"stamp": self.frame.stamp} if self.frame else {})}
        try:
            return replace(self, files=self.plan.files(request, head, histories))
        except SurfaceLayoutError as error:
            return replace(self, error=str(error))


def label_all(sources: Sequence[Source], out: Path, plan: Plan, jobs: int, scheduler: str | None) -> Summary:
    """A folder of files for each photo and each frame."""
    summary = Summary()
    histories: dict[Path, tuple[History, History]] = defaultdict(lambda: (History(), History()))

    def tasks() -> Iterator[_Task]:
        for picture in summary.readable(sources):
            key = plan.key(picture.fingerprint)
            wanted = None if find_output(out / picture.name, key) else picture
            yield _Task(plan.for_frame(picture.frame), picture.name, key, picture.frame, wanted)

    total = sum(source.count() for source in sources)
    for task in in_parallel(_label, tasks(), jobs, "labelling", total=total, scheduler=scheduler):
        if task.request:
            task.request.watch.resume()
            task = task.finished(task.request, histories[task.name.parent])
        if task.error:
            summary.fail(task.name, task.error)
            continue
        try:
            summary.last_folder = write_output(out / task.name, task.key, task.files or {})
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):  # every other photo would fail too
                raise
            summary.fail(task.name, error)
            continue
        summary.done += bool(task.files)
        summary.skipped += not task.files
    return summary


def _label(task: _Task) -> _Task:
    picture, task = task.picture, replace(task, picture=None)
    if picture is None:
        return task
    request = task.plan.request(picture)
    if isinstance(request, str):
        return replace(task, error=request)
    is_steadied = task.frame and task.plan.given.get("steady", True)
    return replace(task, request=request) if is_steadied else task.finished(request, None)
