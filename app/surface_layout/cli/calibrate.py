import re
from pathlib import Path
from typing import Any

import click

from surface_layout.cli.api_options import CommandWithApiOptions
from surface_layout.cli.common import camera_option, check_unused, option, overwrite_option, positive, topic_option

_LENS = ("fx", "fy", "cx", "cy", "hfov_deg", "rectified")
_MOST_FRAMES = 300


def _corners(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d\d?) ?[xX×,] ?(\d\d?)", text.strip())
    if not found or min(map(int, found.groups())) < 3:
        raise ValueError(f"{text!r} is not a count of inner corners, at least 3x3, such as 9x6.")
    return int(found[1]), int(found[2])


@click.command(cls=CommandWithApiOptions, only=(*_LENS, "height_m"))
@click.argument("source", nargs=-1, required=True)
@option("--board", type=_corners, metavar="9x6", help="SOURCE shows a chessboard with so many inner corners.")
@option("--square-m", type=positive, metavar="FLOAT", help="The side of the board's squares, which gives the height.")
@click.option("--roll-deg", type=click.FloatRange(-180, 180), help="For a drive, which cannot show it; by default 0.")
@camera_option
@topic_option
@option("--frames", type=click.IntRange(1), default=_MOST_FRAMES, help="Of a recording, use no more than this many.")
@click.option(
    "--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Also write the result here."
)
@overwrite_option
def calibrate(
    source: tuple[str, ...],
    board: tuple[int, int] | None,
    square_m: float | None,
    camera: Path | None,
    topic: str | None,
    frames: int,
    json_file: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Measure how the camera is mounted.

    SOURCE is a photo of a chessboard on the floor, which gives height, pitch and roll. Without --board it is a few
    seconds of driving straight (a video, a bag or a folder of frames), which give pitch and yaw.
    """
    import json

    from surface_layout.bulk.calibrating import measure_mount
    from surface_layout.bulk.pictures import Sampling
    from surface_layout.bulk.sources import find_sources
    from surface_layout.core.files import write_atomically

    given = {name: value for name, value in options.items() if value is not None}
    if bool(board) != bool(square_m) and not (board and "height_m" in given):
        raise click.UsageError("--board goes with --square-m, the side of a square in metres, or with --height-m.")
    if square_m and square_m > 1:
        raise click.UsageError(f"--square-m is in metres. For {square_m:g} mm, give {square_m / 1000:g}.")
    if json_file:
        check_unused(json_file, overwrite=overwrite)
    sources = find_sources(source, Path("layouts"), Sampling(topic=topic, frames=frames))
    if not board and len(sources) == 1 and sources[0].kind == "photo":
        raise click.UsageError("One photo needs a chessboard in it: give --board and --square-m.")
    mount = measure_mount(sources, given, camera.read_bytes() if camera else None, board, square_m)

    result: dict[str, Any] = {
        "height_m": given.get("height_m"),
        "pitch_deg": None,
        "roll_deg": given.get("roll_deg", 0.0),
    }
    for name, one in mount.items():
        digits = 4 if name == "height_m" else 2
        result |= {name: round(one.value, digits) + 0.0, f"{name}_error": round(one.error, digits)}
        click.echo(f"{name:<10}{one.value:8.{digits}f} ± {one.error:.{digits}f}")
    if "height_m" in given and abs(result["height_m"] / given["height_m"] - 1) > 0.05:
        raise click.ClickException("The board gives another height than --height-m. Check that and --square-m.")
    height, pitch, roll = result["height_m"] or "HEIGHT", result["pitch_deg"], result["roll_deg"]
    click.echo(f"\n--height-m {height} --pitch-deg {pitch} --roll-deg {roll}")
    if json_file:
        write_atomically(json_file, json.dumps(result, indent=1).encode())
