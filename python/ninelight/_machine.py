"""What this machine has."""

from ._arguments import Arguments
from ._calls import run


def adapters() -> list[str]:
    """The adapters that can run the shaders, the default first. `adapter=` takes an index, or part of a name."""
    return [line.partition(": ")[2] for line in run(["adapters"])]


def cameras(*, camera_driver: str | None = None) -> dict[str, str]:
    """The attached cameras: each one's name as an input, such as "camera:0", and its make."""
    return dict(line.split("  ", 1) for line in run(Arguments("cameras", {"camera_driver": camera_driver}).words()))
