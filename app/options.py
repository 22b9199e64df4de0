"""What a caller may ask for. The service, the command line and the library check it here alike."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from app.errors import OptionError
from app.limits import DEFAULT_MAP_SIZE, MAX_MAP_SIZE, MAX_SEED

_Model = TypeVar("_Model", bound=BaseModel)
Part = Literal["confidence", "labels", "contours", "horizon", "overlay"]
DEFAULT_PARTS: list[Part] = ["confidence", "labels", "contours", "horizon"]


def split_commas(value: Any) -> Any:
    """`include=a,b` and `include=a&include=b` mean the same."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        return [part.strip() for item in items for part in item.split(",")]
    return value


class Options(BaseModel):
    # A misspelt option must not be ignored: a robot would steer by the default.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field("default", description="A name from `/v1/models`.")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="Starts the random segmentations.")


class GroundOptions(Options):
    surface: Literal["navigable", "support"] = Field(
        "navigable", description="What counts as free. `support` is the paper's version: water and table tops too."
    )


class LayoutOptions(GroundOptions):
    include: Annotated[list[Part], BeforeValidator(split_commas)] = Field(
        DEFAULT_PARTS, description="The parts of the reply, separated by commas or repeated."
    )
    max_size: int = Field(
        DEFAULT_MAP_SIZE,
        ge=1,
        le=MAX_MAP_SIZE,
        description="The maps' longer side. They are never larger than the photo.",
    )


def describe_errors(errors: Any) -> str:
    """Pydantic's list of errors as one sentence for each."""
    sentences = []
    for error in errors:
        place = ".".join(part for part in error["loc"] if isinstance(part, str) and part != "query")
        problem = "there is no such option" if error["type"] == "extra_forbidden" else error["msg"]
        given = error.get("input")
        shown = f" (got {str(given)[:40]!r})" if isinstance(given, str | int | float) and place else ""
        sentences.append(f"{place}{': ' if place else ''}{problem.removeprefix('Value error, ').rstrip('.')}{shown}.")
    return " ".join(sentences[:10])


def checked(kind: type[_Model], values: Any) -> _Model:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise OptionError(describe_errors(error.errors())) from None
