"""Measuring how a camera is mounted, from a chessboard on the floor or from a straight drive."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    value: float
    error: float  # about 95% of measurements are this close, if the lens is right


Mount = dict[str, Measurement]  # whichever of height_m, pitch_deg, roll_deg and yaw_deg were measured
MOST_ERROR_DEG = 0.5  # a worse measurement is refused: a spirit level would beat it
