"""What another light, floor polish or sensor would have recorded. None of it changes a label."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.resampling import size_of


def mix(under: Bytes, over: Bytes, opacity: Floats) -> Bytes:
    opacity = np.asarray(cv2.resize(opacity.astype(np.float32), size_of(under)))
    return np.asarray(cv2.blendLinear(over, under, opacity, 1 - opacity))


def with_gloss(rgb: Bytes, ground: Floats, strength: float, rng: np.random.Generator) -> Bytes:
    """A polished floor mirrors each thing about its foot."""
    columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size_of(ground)))
    foot = np.maximum.accumulate(np.where(ground < 0.5, rows, 0), axis=0)
    foot = np.asarray(cv2.blur(foot, (3, 1)))
    mirrored = cv2.remap(
        cv2.resize(rgb, size_of(ground)), columns, 2 * foot - rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    mirrored = cv2.blur(mirrored, (int(rng.integers(1, 4)), int(rng.integers(1, 9))))
    fading = np.exp((foot - rows) / (len(ground) * rng.uniform(0.15, 1.5)))
    return mix(rgb, np.asarray(cv2.resize(mirrored, size_of(rgb))), strength * ground * fading * (foot > 0))


def with_shadow_or_glare(rgb: Bytes, ground: Floats, rng: np.random.Generator) -> Bytes:
    """Patches with sharp or soft edges, on the ground alone or across everything."""
    noise = rng.standard_normal((int(rng.integers(3, 12)), int(rng.integers(3, 8))), np.float32)
    field = np.asarray(cv2.resize(noise, size_of(ground), interpolation=cv2.INTER_CUBIC))
    is_glare = rng.random() < 0.4
    patches = ((field - rng.uniform(0, 1) - 0.6 * is_glare) * np.exp(rng.uniform(0, 3))).clip(0, 1)
    patches = patches * ground if rng.random() < 0.7 else patches
    gain, offset = (rng.uniform(1, 1.8), rng.uniform(10, 110)) if is_glare else (rng.uniform(0.25, 0.75), 0)
    return mix(rgb, np.asarray(cv2.convertScaleAbs(rgb, alpha=gain, beta=offset)), patches)


def dimmed(rgb: Bytes, rng: np.random.Generator) -> Bytes:
    """As when the camera exposes for a window, and the shadows drown."""
    curve = np.linspace(0, 1, 256) ** rng.uniform(1, 1.8) * 255 * rng.uniform(0.35, 1)
    return np.asarray(cv2.LUT(rgb, curve.astype(np.uint8)))


def through_another_sensor(rgb: Bytes, rng: np.random.Generator) -> Bytes:
    if rng.random() < 0.7:
        saturation = 0.0 if rng.random() < 0.12 else rng.uniform(0.6, 1.35)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
        exposure = rng.uniform(-1.4, -0.5) if rng.random() < 0.1 else rng.uniform(-0.5, 0.35)
        gain = np.exp(exposure + rng.normal(0, 0.06 if saturation else 0, (3, 1)))
        curve = (np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.22)) * 255 + 0.5).astype(np.uint8)
        rgb = np.asarray(cv2.LUT(cv2.transform(rgb, gain * mixing), curve))
    if rng.random() < 0.15:
        streak = np.zeros((7, 7), np.float32)
        dx, dy = (int(step) for step in rng.integers(-3, 4, 2))
        cv2.line(streak, (3 - dx, 3 - dy), (3 + dx, 3 + dy), (1.0,))
        rgb = np.asarray(cv2.filter2D(rgb, -1, streak / streak.sum()))
    if rng.random() < 0.1:
        reach = int(rng.integers(2, 16))
        rgb = np.asarray(cv2.addWeighted(rgb, 1, rng.integers(0, 2 * reach + 1, rgb.shape, np.uint8), 1, -reach))
    if rng.random() < 0.15:
        jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))])[1]
        rgb = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return rgb
