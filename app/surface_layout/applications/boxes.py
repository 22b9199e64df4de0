"""The boxes of a user's own detector."""

import json
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from surface_layout.core.validation import describe_errors
from surface_layout.errors import OptionError

MAX_BOXES = 10_000
USUAL_HEIGHTS_M = {"person": 1.7, "car": 1.5}
_Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]


class Box(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)  # a detector's other fields are ignored

    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel]
    score: float = Field(ge=0, le=1)
    kind: str = Field("", alias="class")
    height_m: float | None = Field(None, ge=0.01, le=1000)

    @property
    def usual_height_m(self) -> float:
        return self.height_m or USUAL_HEIGHTS_M[self.kind.lower()]

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        left, top, right, bottom = self.box
        if right <= left or bottom <= top or max(self.box) <= 2:  # shares of the photo may pass 1 a little
            raise ValueError(f"box {list(self.box)} must be left, top, right, bottom in pixels")
        if self.height_m is None and self.kind.lower() not in USUAL_HEIGHTS_M:
            raise ValueError(f"class {self.kind[:40]!r} needs height_m; only person and car have a built-in height")
        return self


_BOXES: TypeAdapter[list[Box]] = TypeAdapter(Annotated[list[Box], Field(max_length=MAX_BOXES, fail_fast=True)])


def read_boxes(content: bytes | None) -> list[Box]:
    example = '[{"box": [left, top, right, bottom], "score": 0.8, "class": "person"}]'
    if content is None:
        raise OptionError(f"boxes: this field is missing. Send JSON such as {example}.")
    if len(content) > MAX_BOXES * 1000:
        raise OptionError(f"boxes: it is past the limit of {MAX_BOXES // 1000} MB. Send the boxes alone.")
    try:
        return _BOXES.validate_python(json.loads(content))
    except ValidationError as error:
        errors = error.errors()
        which = f"box {errors[0]['loc'][0]}: " if errors[0]["loc"] else ""
        raise OptionError(f"boxes: {which}{describe_errors(errors)}") from None
    except (ValueError, RecursionError) as error:
        raise OptionError(f"boxes: it is not JSON ({error}). Send something like {example}.") from None
