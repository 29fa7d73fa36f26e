"""Tracking: whole files, frame by frame, and frames from memory."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from _ninelight import native

from ._arguments import Arguments, as_array, is_several, with_options
from ._calls import Call
from ._options import FilePath, TrackerOptions, TrackOptions
from ._results import Columns, Face, Frame, Picture, faces_in

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack


@overload
def track(  # type: ignore[overload-overlap]
    input: FilePath | NDArray[Any], *, bgr: bool = False, progress: bool | None = None, **options: Unpack[TrackOptions]
) -> Columns: ...
@overload
def track(
    input: Iterable[FilePath | NDArray[Any]],
    *,
    bgr: bool = False,
    progress: bool | None = None,
    **options: Unpack[TrackOptions],
) -> list[Columns]: ...
@with_options("track")
def track(
    input: Any, *, bgr: bool = False, progress: bool | None = None, **options: Unpack[TrackOptions]
) -> Columns | list[Columns]:
    """Track a video, a photograph, a folder of frames or an array, and give the command's columns as arrays.

    A list of inputs is tracked side by side in shared dispatches, and gives a list. After damage or Ctrl-C, the
    exception has what was tracked as `partial`.
    """
    is_list = is_several(input)
    with Arguments("track", options) as arguments:
        paths = arguments.paths_of(input, bgr)
        if not paths:
            return []
        call = Call(native.Call.command, arguments.words(*dict.fromkeys(paths)), False, progress=progress)

        def collect() -> Columns | list[Columns]:
            tables = call.native.take_tables()
            if not is_list or len(paths) == 1:
                only = Columns(tables[0][1] if tables else {})
                return [only] if is_list else only
            by_path = dict(tables)
            return [Columns(by_path.get(Path(path), {})) for path in paths]

        columns: Columns | list[Columns] = call.finish(collect)
        return columns


@with_options("track")
def stream(input: FilePath, **options: Unpack[TrackOptions]) -> Generator[Frame, None, None]:
    """Track a file, `"camera"` or a URL as it is iterated over. A camera gives its newest frame each time.

    The input is closed at its end, or when the iterator is closed or dropped.
    """
    with Arguments("track", options) as arguments:
        call = Call(native.Call.command, arguments.words(input), True, progress=False)

    def frames() -> Generator[Frame, None, None]:
        try:
            while True:
                call.wait()
                if (tracked := call.native.take_frame()) is None:
                    break
                decoded, rows = tracked
                yield Frame(decoded, faces_in(rows))
                call.native.resume()
        except GeneratorExit:
            call.stop()
            raise
        call.finish()

    return frames()


class Tracker:
    """Follows faces through frames from memory. Use one for each video."""

    @with_options("track", TrackerOptions.__annotations__)
    def __init__(self, **options: Unpack[TrackerOptions]) -> None:
        """Open the adapter and load the networks. With `live`, `push` does not wait for the search for faces."""
        with Arguments("track", options, TrackerOptions.__annotations__) as arguments:
            self._native: native.Tracker = Call(native.Tracker.open, arguments.words("-")).finish()
        self._options = options

    def push(self, picture: ArrayLike, timestamp: float, *, bgr: bool = False) -> list[Face]:
        """Track the next frame, taken at `timestamp` seconds, and give its faces in the order of `face_id`.

        `picture` is uint8, height x width, with 1, 3 or 4 channels. They are RGB, or OpenCV's order with `bgr`.
        """
        if not math.isfinite(timestamp):
            raise ValueError(f"the timestamp must be a number of seconds, not {timestamp}")
        return faces_in(self._native.push(as_array(picture), timestamp, bgr).split("\n")[:-1])

    def draw(self, picture: ArrayLike, *, bgr: bool = False) -> Picture:
        """A copy of the last frame pushed, with the overlay of `track`. With `bgr`, both are in OpenCV's order."""
        drawn = self._native.draw(as_array(picture), bgr)
        return (drawn[..., ::-1].copy() if bgr else drawn).view(Picture)

    def __repr__(self) -> str:
        return f"Tracker({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"
