"""Synthesis and light."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._arguments import Arguments, with_options
from ._calls import run
from ._options import FilePath, LightOptions, SynthOptions
from ._results import Record, record

if TYPE_CHECKING:
    from typing_extensions import Unpack


@with_options("synth")
def synth(
    gallery: FilePath, output: FilePath, *, progress: bool | None = None, **options: Unpack[SynthOptions]
) -> None:
    """Render everyone in a gallery into the folder `output`. `motion` and `light` may be the columns of a track."""
    with Arguments("synth", {"output": output, **options}) as arguments:
        run(arguments.words(gallery), progress)


@with_options("light")
def light(**options: Unpack[LightOptions]) -> list[Record]:
    """A light as nine coefficients, a lamp and three.js's probe: one record, or one for each frame of a track."""
    with Arguments("light", options) as arguments:
        return run(arguments.words(), parse=record)
