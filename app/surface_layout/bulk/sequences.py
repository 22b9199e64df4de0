"""`surface-layout label --as-video`: one annotated video and one JSON-lines file for each sequence of frames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av

from surface_layout.api.encoding import to_json
from surface_layout.api.navigation import Navigation
from surface_layout.api.options import NavigationOptions
from surface_layout.api.request import Request
from surface_layout.bulk.outputs import REPLY_FILE, drafting, find_output, publish
from surface_layout.bulk.parallel import in_parallel
from surface_layout.bulk.pictures import Frame, Picture
from surface_layout.bulk.plan import Plan
from surface_layout.bulk.sources import Source
from surface_layout.bulk.summary import Summary
from surface_layout.core.arrays import Bytes
from surface_layout.errors import SurfaceLayoutError
from surface_layout.navigation.steadying import History

VIDEO, LINES = "annotated.mp4", "frames.jsonl"
_PHOTO_NS = 10**8  # photos have no stamps, and are shown ten a second


def label_sequences(sources: Sequence[Source], out: Path, plan: Plan, jobs: int, scheduler: str | None) -> Summary:
    """Each recording is a sequence, and so are the photos of each folder."""
    summary = Summary()
    photos = [source for source in sources if source.kind == "photo"]
    sequences = [(source.name, [source]) for source in sources if source.kind != "photo"]
    sequences += [(Path(at.name), [*group]) for at, group in groupby(photos, lambda one: one.path.absolute().parent)]
    for name, parts in sequences:
        key = plan.key(f"{[part.problem or part.fingerprint for part in parts]}{parts[0].sampling}")
        if done := find_output(out / name, key):
            summary.skipped, summary.last_folder = summary.skipped + sum(part.count() for part in parts), done
            continue
        before = replace(summary)
        with drafting(out / name) as draft:
            try:
                _write(parts, draft, plan, summary, jobs, scheduler)
            except KeyboardInterrupt, SystemExit:  # that is how a live camera is stopped
                if parts[0].kind != "live":
                    raise
            if summary.done > before.done:
                key = key if summary.failed == before.failed else plan.key(key)  # so that it does not count as done
                (draft / REPLY_FILE).write_bytes(to_json({"key": key, "video": VIDEO, "frames": LINES}))
                summary.last_folder = publish(draft, out / name, key)
    return summary


def _write(parts: list[Source], folder: Path, plan: Plan, summary: Summary, jobs: int, scheduler: str | None) -> None:
    def tasks() -> Iterator[tuple[Plan, Picture]]:
        for number, picture in enumerate(summary.readable(parts)):
            frame = picture.frame or Frame(number, number * _PHOTO_NS)
            yield plan.for_frame(frame), replace(picture, frame=frame)

    history, total = History(), sum(part.count() for part in parts)
    requests = in_parallel(_predict, tasks(), jobs, "labelling", total=total, scheduler=scheduler)
    with _video_writer(folder / VIDEO) as add_frame, (folder / LINES).open("wb") as lines:
        for own_plan, name, frame, request in requests:
            try:
                if isinstance(request, str):
                    raise SurfaceLayoutError(request)
                request.history = history
                request.watch.resume()
                # No grid: it is ten times the size of the rest, and follows from the scan.
                options = own_plan.options(NavigationOptions).model_copy(update={"include": ["contours", "scan"]})
                navigation = Navigation.of(request, options)
            except SurfaceLayoutError as error:
                summary.fail(name, error)
                continue
            lines.write(to_json({"frame": frame.number, "stamp": frame.stamp, **navigation.reply()}) + b"\n")
            add_frame(navigation.picture(), frame.stamp_ns)
            summary.done += 1


def _predict(task: tuple[Plan, Picture]) -> tuple[Plan, Path, Frame, Request | str]:
    plan, picture = task
    assert picture.frame
    return plan, picture.name, picture.frame, plan.request(picture)


@contextmanager
def _video_writer(path: Path) -> Iterator[Callable[[Bytes, int], None]]:
    """Each frame shows at its own time, so the video runs as fast as the recording did."""
    with path.open("wb") as file, av.open(file, "w", "mp4") as video:
        stream = video.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "24"}, time_base=Fraction(1, 1000))
        encoder, shown_ms, last_ms = stream.codec_context, -1, None

        def add_frame(rgb: Bytes, stamp_ns: int) -> None:
            nonlocal shown_ms, last_ms
            if last_ms is None:
                encoder.width, encoder.height = rgb.shape[1] // 2 * 2, rgb.shape[0] // 2 * 2
            stamp_ms = stamp_ns // 10**6
            # A clock that stands, runs back or leaps must not spoil the video.
            shown_ms += 1 if last_ms is None else min(stamp_ms - last_ms, 2000) if stamp_ms > last_ms else 33
            frame = av.VideoFrame.from_ndarray(rgb)
            frame.pts, frame.time_base, last_ms = shown_ms, Fraction(1, 1000), stamp_ms
            video.mux(stream.encode(frame))

        try:
            yield add_frame
        finally:
            if last_ms is not None:
                video.mux(stream.encode())
