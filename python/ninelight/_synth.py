"""Synthesis and light."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from _ninelight import native

from ._arguments import Arguments, with_options
from ._calls import Call, run
from ._options import DrawingOptions, FilePath, LightCommandOptions, SynthesisOptions, SynthOptions, Table
from ._results import Picture, Record, Sample, record

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

POSE = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")


@with_options("synth")
def synth(
    gallery: FilePath, output: FilePath, *, progress: bool | None = None, **options: Unpack[SynthOptions]
) -> None:
    """Render everyone in a gallery into the folder `output`. `motion` and `light` may be the columns of a track."""
    with Arguments("synth", {"output": output, **options}) as arguments:
        run(arguments.words(gallery), progress)


class Synthesis:
    """The frames of `ninelight synth --format npy` as a data set, each drawn when it is asked for.

    All of the first person's frames come first. An index gives a `Sample`, and a slice or a list of indices gives one
    with stacked arrays. It can be given to a PyTorch `DataLoader`, with workers too.
    """

    @with_options("synth", SynthesisOptions.__annotations__)
    def __init__(self, gallery: FilePath | None = None, **options: Unpack[SynthesisOptions]) -> None:
        """Plan the frames of everyone in a gallery, or else of the generic face."""
        with Arguments("synth", options, SynthesisOptions.__annotations__) as arguments:
            words = arguments.words(gallery or "-", flags=["--output=-", "--format=npy"])
            self._native: native.Synthesis = Call(native.Synthesis.open, words, gallery is None).finish()
        self._gallery, self._options = gallery, options
        self.names: list[str] = self._native.names
        """The people, in the order of `person`."""
        self.frames: int = self._native.frames
        """The number of frames of each."""
        self.camera: Record = record(self._native.camera)
        """`width`, `height`, `fx`, `fy`, `cx` and `cy`."""
        self.expression_names: list[str] = self._native.expression_names
        """ARKit's name for each weight in `expression`."""

    def __len__(self) -> int:
        return len(self.names) * self.frames

    def __getitem__(self, index: SupportsIndex | slice | Iterable[SupportsIndex]) -> Sample:
        if isinstance(index, slice):
            return self._batch(range(len(self))[index])
        return self._batch(index) if np.iterable(index) else self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[Any]) -> list[Sample]:
        """The samples at these indices, drawn in shared dispatches. A `DataLoader` calls this for each batch."""
        batch = self._batch(indices)
        return [Sample({name: rows[row] for name, rows in batch.items()}) for row in range(len(batch.name))]

    def __iter__(self) -> Iterator[Sample]:
        for start in range(0, len(self), 16):
            yield from self.__getitems__(range(len(self))[start : start + 16])

    def batches(self, size: int) -> Iterator[Sample]:
        """All frames in order, `size` at a time."""
        if size < 1:
            raise ValueError(f"a batch has at least one frame, not {size}")
        return (self[start : start + size] for start in range(0, len(self), size))

    def _batch(self, indices: Any) -> Sample:
        places = range(len(self))
        wanted = [divmod(places[operator.index(index)], self.frames) for index in indices]
        people, frames = np.array(wanted, np.int64).reshape(-1, 2).T
        batch = Sample(name=[self.names[person] for person in people], person=people, frame=frames + 1)
        batch.update(Call(self._native.draw, wanted).finish())
        batch["picture"] = batch["picture"].view(Picture)
        return batch

    def __getstate__(self) -> tuple[Any, Any]:
        return self._gallery, self._options

    def __setstate__(self, state: tuple[Any, Any]) -> None:
        Synthesis.__init__(self, state[0], **state[1])

    def __repr__(self) -> str:
        return f"<Synthesis: {len(self.names)} x {self.frames} frames of {self.camera.width}x{self.camera.height}>"


@with_options("synth", DrawingOptions.__annotations__)
def render(
    pose: ArrayLike | Table,
    gallery: FilePath | None = None,
    name: str | None = None,
    **options: Unpack[DrawingOptions],
) -> Sample:
    """Draw one person, or the generic face, in one pose. Unless `layers` names some, all layers are given.

    `pose` is Tx, Ty, Tz in millimetres and Rx, Ry, Rz in radians, or a tracked `Face`, whose light and expression
    count too. Without `focal`, the camera frames the face. The sample also has the `camera`.
    """
    row: Any = pose
    if not hasattr(row, "keys"):
        if np.shape(row) != (len(POSE),):
            raise ValueError(f"a pose is a Face or the six numbers {', '.join(POSE)}")
        row = dict(zip(POSE, map(float, row), strict=True))
    options.setdefault("layers", "normals,depth,mask,basis,jacobians")
    frames = Synthesis(gallery, motion=row, **options)
    if name not in frames.names and (name is not None or len(frames.names) > 1):
        raise ValueError(f"give the name of someone in the gallery, such as {frames.names[0]!r}, and not {name!r}")
    return Sample(frames[0 if name is None else frames.names.index(name) * frames.frames], camera=frames.camera)


@with_options("light")
def light(**options: Unpack[LightCommandOptions]) -> list[Record]:
    """A light as nine coefficients, a lamp and three.js's probe: one record, or one for each frame of a track."""
    with Arguments("light", options) as arguments:
        return run(arguments.words(), parse=record)
