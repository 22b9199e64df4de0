"""The API's options as command-line options, so that each is defined once."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, Literal, get_args, get_origin

import click

from surface_layout.cli.common import variable_settings

_OF_ONE_FRAME = ("stamp_sec", "stamp_nanosec")


class CommandWithApiOptions(click.Command):
    """Takes the options of the API that it does not define itself. One not given is None."""

    def __init__(self, *arguments: Any, only: Collection[str] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._only = only

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        taken = {parameter.name for parameter in own}
        return [*own[:-1], *(one for one in self._api_options if one.name not in taken), own[-1]]  # --help is last

    @cached_property
    def _api_options(self) -> list[click.Option]:
        """Only on use: importing pydantic would slow down every other command."""
        return [one for one in _api_options() if not self._only or one.name in self._only]


def _api_options() -> Iterator[click.Option]:
    from surface_layout.api.options import CutoutOptions, LayoutOptions, NavigationOptions

    for name, field in (
        LayoutOptions.model_fields | NavigationOptions.model_fields | CutoutOptions.model_fields
    ).items():
        if name in _OF_ONE_FRAME:
            continue
        flag, kinds = "--" + name.replace("_", "-"), get_args(field.annotation) or (field.annotation,)
        shows_default = field.default is not None and field.annotation is not bool
        yield click.Option(
            [f"{flag}/--no-{flag[2:]}" if field.default is True else flag],
            type=next((kind for kind in (bool, int, float) if kind in kinds), str),
            is_flag=field.annotation is bool,
            default=None,
            metavar="|".join(kinds) if get_origin(field.annotation) is Literal else None,
            help=f"{field.description}  [default: {field.default}]" if shows_default else field.description,
            **variable_settings(flag),
        )
