"""Height, pitch and roll from one photo of a chessboard that lies on the floor."""

import math

import cv2
import numpy as np
from scipy.optimize import least_squares

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.geometry.lens import Lens
from surface_layout.navigation.mount import MOST_ERROR_DEG, Measurement, Mount

_MOST_MISFIT = 1.0  # pixels


def mount_from_chessboard(rgb: Bytes, lens: Lens, corners: tuple[int, int], square_m: float) -> Mount:
    """`corners` counts the inner corners along each side. `lens` is for these pixels."""
    found = _find_corners(rgb, corners)
    board = square_m * np.indices(corners[::-1], float)[::-1].reshape(2, -1)
    first = _first_guess(lens.directions(found), board)
    on_floor = Camera(lens, first).rays_through(found)
    on_floor = (on_floor[0] + 1j * on_floor[1]) * first.height_m / -on_floor[2]
    # As complex numbers, laying the board on the floor is a product and a sum. Its corners may come mirrored.
    fits = [(one, np.polyfit(one, on_floor, 1)) for one in (board[0] + 1j * board[1], board[0] - 1j * board[1])]
    points, (turn, shift) = min(fits, key=lambda fit: float(np.abs(np.polyval(fit[1], fit[0]) - on_floor).sum()))

    def misfit(values: Floats) -> Floats:
        placed = points * np.exp(1j * values[3]) + complex(*values[4:])
        return np.nan_to_num(
            Camera(lens, Pose(*values[:3])).pixels_of(placed.real, placed.imag) - found, nan=1e3
        ).ravel()

    start = [first.height_m, first.pitch_deg, first.roll_deg, np.angle(turn), shift.real, shift.imag]
    best = least_squares(misfit, start, x_scale="jac")
    spread = math.sqrt(2 * best.cost / (len(best.fun) - len(start)))
    if spread > _MOST_MISFIT:
        raise OptionError(
            f"The corners miss a flat board by {spread:.1f} pixels. Check the lens, and that the board lies flat."
        )
    # Neighbouring corners err together, so three standard errors are needed to cover what two should.
    errors = 3 * max(spread, 0.1) * np.sqrt(np.diag(np.linalg.pinv(best.jac.T @ best.jac)))
    if errors[1:3].max() > MOST_ERROR_DEG:
        raise OptionError("The board is too small in the photo to tell the angles. Lay it nearer, or print it larger.")
    names = ("height_m", "pitch_deg", "roll_deg")
    return {name: Measurement(float(best.x[i]), float(errors[i])) for i, name in enumerate(names)}


def _find_corners(rgb: Bytes, corners: tuple[int, int]) -> Floats:
    """(2, n). A low camera sees the board squashed, so it is also sought in the photo stretched upwards."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for stretch in (1, 2, 4):
        stretched = cv2.resize(grey, None, fx=1, fy=stretch, interpolation=cv2.INTER_CUBIC)
        flags = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_ACCURACY
        is_found, points = cv2.findChessboardCornersSB(stretched, corners, flags=flags)
        if is_found:
            return ((points.reshape(-1, 2).astype(float) + 0.5) / (1, stretch) - 0.5).T
    raise OptionError(
        f"No chessboard with {corners[0]}x{corners[1]} inner corners was found. Count the corners where four squares "
        "meet, and have the whole board in view, with a white margin."
    )


def _first_guess(directions: Floats, board: Floats) -> Pose:
    flat, objects = (directions[:2] / directions[2]).T.copy(), np.column_stack([board.T, np.zeros(board.shape[1])])
    _, turn, shift = cv2.solvePnP(objects, flat, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
    normal = cv2.Rodrigues(turn)[0][:, 2]
    height = -float(normal @ shift.ravel())
    return Pose.from_up(abs(height), normal * np.sign(height))
