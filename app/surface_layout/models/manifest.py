"""manifest.json: what a stored model is made of."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

# Format 2 is the same without `scene_transfer`, `measured_turns` and the exponent `scenes`. Format 1 lacks `predictor`
# too, and its networks lack terrain and furniture.
FORMAT_VERSION = 3
SEGMENT_COUNTS = (5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100)
TABLE_1 = ("location", "colour", "texture", "perspective")


class Parameters(BaseModel):
    """The settings that the classifiers were trained under, and that serving therefore repeats."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    cue_families: tuple[str, ...] = TABLE_1
    working_pixels: int = Field(320 * 240, ge=32 * 32, le=2048 * 2048)  # the only one that a network alone has
    superpixel_scale: float = Field(60, gt=0)
    superpixel_min_size: int = Field(30, ge=1)
    segment_counts: tuple[Annotated[int, Field(ge=1)], ...] = Field(SEGMENT_COUNTS, min_length=1)
    network_tokens: int = Field(300, ge=16)
    scene_matches: int = Field(60, ge=1, le=1000, description="Similar scenes to retrieve.")
    scene_segment_counts: tuple[Annotated[int, Field(ge=1)], ...] = ()
    scene_transfer: bool = False
    measured_turns: bool = False  # whether vanishing points overrule "center" outdoors


class Blend(BaseModel):
    """An answer's probability at a pixel is proportional to the product of these views, each to its exponent.

    Averaging over segments blurs what the network sees well. With `uncorrected` near -`segments`
    the blur cancels, and what remains of Eq. 1 is the trees' correction to the network.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    segments: float = 1.0  # Eq. 1 at the pixel's superpixel
    network: float = 0.0  # the network at the pixel
    uncorrected: float = 0.0  # Eq. 1 again, with the network's mean over each segment in place of the trees
    scenes: float = 0.0  # the evidence of similar scenes, over the pixel's superpixel


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    predictor: Literal["segments", "network"] = "segments"
    parameters: Parameters
    blend: dict[str, Blend] = Field(default={}, description="By question; one that is left out is Eq. 1 alone.")
    training_data: dict[str, int] = Field(default={}, description="Photos by data set.")
    checksums: dict[str, str] = Field(default={}, description="SHA-256 by file name.")
