"""What a network may run on."""

from dataclasses import dataclass

from surface_layout.errors import OptionError


@dataclass(frozen=True)
class Hardware:
    threads: int = 1  # for one photo
    device: str = "auto"  # `cuda` if there is one, else `cpu`; or a device by name, such as `cuda:1` or `openvino`

    def __post_init__(self) -> None:
        if not isinstance(self.threads, int) or not 1 <= self.threads <= 1024:
            raise OptionError(f"threads: give a whole number from 1 to 1024, not {self.threads!r}.")
