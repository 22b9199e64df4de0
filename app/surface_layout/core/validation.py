"""Pydantic's checks, with errors in our own words."""

from typing import Any

from pydantic import BaseModel, ValidationError

from surface_layout.errors import OptionError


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


def checked[Model: BaseModel](kind: type[Model], values: Any) -> Model:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise OptionError(describe_errors(error.errors())) from None
