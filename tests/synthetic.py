"""Generated scenes with known geometry and labels. Their geometry uses OpenCV and SciPy, not the code under test."""

import io
import json
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from surface_layout.core.layout import Layout
from surface_layout.geometry.calibration import read_calibration
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.training.data import codes

LENSES = {
    "pinhole": {},
    "plumb_bob": {"distortion": [-0.25, 0.08, 0.004, -0.003, 0.0]},
    "rational_polynomial": {
        "model": "rational_polynomial",
        "distortion": [0.4, -0.1, 0.001, 0.002, 0.01, 0.6, -0.05, 0.02],
    },
    "tilted": {
        "model": "rational_polynomial",
        "distortion": [0.1, -0.1, 0.001, 0.002, 0.01, 0.2, -0.05, 0.02, 0.003, -0.001, 0.002, 0.001, -0.025, 0.01],
    },
    "equidistant": {"model": "equidistant", "focal": 300.0, "distortion": [-0.03, 0.01, -0.004, 0.001]},
}


@dataclass(frozen=True)
class Wall:
    """Upright, between two points (x forward, y left) on the ground."""

    start: tuple
    end: tuple
    height: float = 3.0
    code: int = codes.CENTER


@dataclass(frozen=True)
class View:
    size: tuple = (640, 480)
    focal: float = 500.0
    height_m: float = 1.0
    pitch_deg: float = 10.0
    roll_deg: float = 0.0
    yaw_deg: float = 0.0
    place: tuple = (0.0, 0.0)
    model: str = "plumb_bob"
    distortion: list = field(default_factory=lambda: [0.0] * 5)

    @property
    def matrix(self):
        return np.array([[self.focal, 0, (self.size[0] - 1) / 2], [0, self.focal, (self.size[1] - 1) / 2], [0, 0, 1]])

    @property
    def mount(self):
        return {"height_m": self.height_m, "pitch_deg": self.pitch_deg, "roll_deg": self.roll_deg}

    def camera_info(self):
        fields = {"width": self.size[0], "height": self.size[1], "distortion_model": self.model, "d": self.distortion}
        projection = np.column_stack([self.matrix, np.zeros(3)])
        return fields | {
            "k": self.matrix.ravel().tolist(),
            "r": np.eye(3).ravel().tolist(),
            "p": projection.ravel().tolist(),
        }

    def rays(self):
        """(h, w, 3) in the ground frame."""
        arguments = self.matrix, np.array(self.distortion)
        pixels = np.indices(self.size[::-1], float)[::-1].reshape(2, -1).T[:, None].copy()
        if self.model == "equidistant":
            flat = cv2.fisheye.undistortPoints(pixels, *arguments)
        else:
            flat = cv2.undistortPoints(pixels, *arguments, criteria=(cv2.TERM_CRITERIA_COUNT, 25, 0))
        right, down = flat.reshape(-1, 2).T
        turn = Rotation.from_euler("xyz", [self.roll_deg, self.pitch_deg, self.yaw_deg], degrees=True)
        return turn.apply(np.column_stack([np.ones_like(right), -right, -down])).reshape(*self.size[::-1], 3)


def camera_of(view):
    return Camera(read_calibration(json.dumps(view.camera_info()).encode(), rectified=False), Pose(**view.mount))


def distance_to(wall, dx, dy):
    """In multiples of (dx, dy); infinite for a miss. Also how far along the wall it is hit."""
    (x0, y0), (ex, ey) = wall.start, np.subtract(wall.end, wall.start)
    with np.errstate(divide="ignore", invalid="ignore"):
        distance, along = (x0 * ey - y0 * ex) / (dx * ey - dy * ex), (x0 * dy - y0 * dx) / (dx * ey - dy * ex)
    return np.where((distance > 0) & (along >= 0) & (along <= 1), distance, np.inf), along * np.hypot(ex, ey)


def render(view, walls, seed=0):
    """RGB pixels and label codes: grey paving, brick-red walls with windows, and blue sky."""
    rng = np.random.default_rng(seed)
    dx, dy, dz = view.rays().transpose(2, 0, 1)
    nearest = np.where(dz < 0, view.height_m / np.maximum(-dz, 1e-9), np.inf)
    labels = np.where(dz < 0, codes.GROUND, codes.SKY).astype(np.uint8)
    slabs = (np.stack([dx, dy]) * np.minimum(nearest, 500) + np.reshape(view.place, (2, 1, 1))) / 0.4
    shade = rng.normal(125, 7, (32, 32))[tuple(np.floor(slabs).astype(int) % 32)] - 45 * (slabs % 1 < 0.06).any(axis=0)
    paving = (shade + rng.normal(0, 5, dz.shape))[..., None] * (1, 0.97, 0.92)
    rgb = np.where((dz < 0)[..., None], paving, (150, 190, 240) - 90 * dz[..., None])
    for wall in walls:
        moved = replace(wall, start=np.subtract(wall.start, view.place), end=np.subtract(wall.end, view.place))
        distance, along = distance_to(moved, dx, dy)
        up = view.height_m + np.minimum(distance, 1e9) * dz
        hit = (distance < nearest) & (up <= wall.height)
        window = (along[hit] % 1 > 0.5) & (up[hit] % 1 > 0.55)
        rgb[hit] = np.where(window[:, None], (40, 50, 70), rng.normal((170, 95, 70), 15)) + rng.normal(
            0, 3, (hit.sum(), 1)
        )
        nearest[hit], labels[hit] = distance[hit], wall.code
    return rgb.clip(0, 255).astype(np.uint8), labels


def street(seed=0, size=(320, 240)):
    rng = np.random.default_rng(seed)
    left, right, far = rng.uniform(2, 4), -rng.uniform(2, 4), rng.uniform(10, 16)
    walls = [
        Wall((1, left), (far, left), rng.uniform(3, 5), codes.RIGHT),
        Wall((1, right), (far, right), rng.uniform(3, 5), codes.LEFT),
        Wall((far, left), (far, right), 3.5),
    ]
    return render(View(size, 0.8 * size[0], 1.5, rng.uniform(-3, 6)), walls, seed)


def true_layout(labels):
    """What a perfect model would answer."""
    allowed = codes.ALLOWS[labels].transpose(2, 0, 1).astype(np.float32)
    return Layout(np.ascontiguousarray(allowed / allowed.sum(axis=0)), labels.shape[::-1])


def encode(pixels, kind="PNG", **settings):
    content = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(content, kind, **settings)
    return content.getvalue()


def write_data_set(folder, seeds, size=(128, 96)):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for seed in seeds:
        rgb, labels = street(seed, size)
        Image.fromarray(rgb).save(folder / "images" / f"street{seed}.jpg", quality=92)
        Image.fromarray(labels).save(folder / "labels" / f"street{seed}.png")
    return folder


def chessboard(view, distance_m, square_m, turn_deg=0):
    """A board of 9×6 inner corners on grey ground, drawn at three times the size so that its edges are true."""
    large = replace(view, size=(3 * view.size[0], 3 * view.size[1]), focal=3 * view.focal)
    dx, dy, dz = large.rays().transpose(2, 0, 1)
    on_floor = (dx + 1j * dy) * view.height_m / np.maximum(-dz, 1e-9)
    place = (on_floor - distance_m) * np.exp(1j * np.radians(turn_deg)) / square_m
    along, across = place.real + 3.5, place.imag + 5
    inside = [(np.abs(along - 3.5) < 3.5 + margin) & (np.abs(across - 5) < 5 + margin) for margin in (0, 0.8)]
    grey = np.select([inside[0] & ((np.floor(along) + np.floor(across)) % 2 == 0), inside[1]], [30.0, 225.0], 120.0)
    grey = cv2.resize(grey, view.size, interpolation=cv2.INTER_AREA)
    return with_noise(np.dstack([grey] * 3), np.random.default_rng(0))


def with_noise(rgb, rng, levels=2):
    return (rgb + levels * rng.standard_normal(rgb.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


def with_twigs(rgb, sky, width):
    """Dark lines across the sky, and where they are."""
    rng, drawn = np.random.default_rng(0), np.zeros(sky.shape, np.uint8)
    for _ in range(25):
        points = rng.uniform((0, 0), (sky.shape[1], sky.shape[0] / 2)) + rng.normal(0, len(sky) / 15, (6, 2)).cumsum(
            axis=0
        )
        cv2.polylines(drawn, [points.astype(np.int32)], False, (1,), width - 1)
    twigs = (drawn > 0) & sky
    return np.where(twigs[..., None], np.array([45, 38, 30], np.uint8), rgb), twigs
