"""A video's frames as a player shows them, read by PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream

from surface_layout.bulk.pictures import Frame
from surface_layout.core.arrays import Bytes
from surface_layout.errors import PhotoError


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    # A playlist under a video's name must not make FFmpeg open other files or addresses.
    options = {"protocol_whitelist": "none"}
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=options) as video:
            stream = video.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise PhotoError("The file has no video that can be decoded. Convert it to H.264 in MP4.")
            yield video, stream
    except av.FFmpegError as error:
        raise PhotoError(f"The file is not a video, or it is damaged: {error.strerror}.") from None


def count_frames(path: Path) -> int:
    """As the header says. Many containers do not, and then their packets are counted, which needs no decoding."""
    try:
        with _opened(path) as (video, stream):
            return stream.frames or sum(packet.size > 0 for packet in video.demux(stream))
    except PhotoError, OSError:  # reading it will report that
        return 0


def read_frames(path: Path, every: int) -> Iterator[tuple[Frame, Bytes]]:
    """Every so many frames. At any damage it stops, with an error that says how far it came."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    number, end_s, complaint = 0, 0.0, ""
    # FFmpeg patches up most damage and only logs it, so its log is how we know.
    with _opened(path) as (video, stream), av.logging.Capture(local=False) as log:
        try:
            for packet in video.demux(stream):
                end_s = max(end_s, float(((packet.pts or 0) + (packet.duration or 0)) * (stream.time_base or 0)))
                for frame in packet.decode():
                    assert isinstance(frame, VideoFrame)
                    if frame.is_corrupt or packet.is_corrupt:
                        raise PhotoError("a frame is incomplete")
                    if number % every == 0:
                        seconds = number / (stream.guessed_rate or 25) if frame.time is None else frame.time
                        yield Frame(number, round(seconds * 10**9)), as_shown(frame, stream)
                    number += 1
        except (av.FFmpegError, PhotoError) as error:
            complaint = getattr(error, "strerror", str(error))
        complaint = complaint or (log[0][2].strip() if log else "")
        # By time too, because a header also counts the frames that a recorder dropped or an editor hid.
        if number < stream.frames and stream.average_rate and end_s * stream.average_rate < stream.frames - 0.5:
            complaint = complaint or "it ends early"
        if complaint or not number:
            read = f"{number} of the header's {stream.frames}" if stream.frames else number
            raise PhotoError(
                f"The video is damaged or cut short ({complaint or 'no frames'}): {read} frames were read."
            )


def as_shown(frame: VideoFrame, stream: VideoStream) -> Bytes:
    rgb = frame.to_ndarray(
        width=round(frame.width * (stream.sample_aspect_ratio or 1)), height=frame.height, format="rgb24"
    )
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        # The stored pixel (x, y) is shown at (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        rgb, across, down = (rgb, a, d) if abs(a) >= abs(b) else (rgb.swapaxes(0, 1), c, b)
        rgb = rgb[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(rgb, np.uint8)
