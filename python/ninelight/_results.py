"""Results: plain dictionaries and arrays that print readably."""

import json
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ninelight import native

Floats = NDArray[np.float64]


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """An array of height x width x RGB bytes that Jupyter shows as a picture. Arithmetic on it gives plain arrays."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return np.asarray(array)[()]

    def _repr_png_(self) -> bytes | None:
        try:
            return native.encode(self, bgr=False, compressed=True)
        except (TypeError, ValueError):
            return None

    def __repr__(self) -> str:
        is_whole = self.ndim == 3 and self.shape[2] == 3
        return f"<Picture of {self.shape[1]}x{self.shape[0]}>" if is_whole else repr(np.asarray(self))


class Record(dict[str, Any]):
    """A dictionary whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no {name!r}") from None

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={_brief(value)}' for name, value in self.items())})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def _brief(value: Any) -> str:
    if math.prod(getattr(value, "shape", ())) > 6:
        return f"<{value.dtype} {'x'.join(map(str, value.shape))}>"
    if isinstance(value, np.ndarray):
        return np.array2string(np.asarray(value), precision=3, separator=", ", suppress_small=True)
    if isinstance(value, list):
        return f"[{', '.join([*map(_brief, value[:3]), *['...'][: len(value) > 3]])}]"
    if isinstance(value, Record):
        return f"({', '.join(f'{name}={_brief(part)}' for name, part in value.items())})"
    return f"{value:.4g}" if isinstance(value, float) else repr(value) if isinstance(value, str) else str(value)


class Sample(Record):
    """A synthesised frame and its truth, or a batch of them with one more axis in front. Jupyter shows the pictures."""

    def _repr_png_(self) -> bytes | None:
        pictures = np.asarray(self["picture"])
        return (np.hstack(list(pictures[:8])) if pictures.ndim == 4 else pictures).view(Picture)._repr_png_()


def record(line: str) -> Record:
    parsed: Record = json.loads(line, object_hook=Record)
    return parsed


class Columns(dict[str, NDArray[Any]]):
    """The rows of `ninelight track`, as an array for each column. An empty cell is NaN, or "" in `name`."""

    def __repr__(self) -> str:
        if "success" not in self:
            return super().__repr__()
        found, names = self["success"], list(self)
        listed = ", ".join(names[:11] + ["...", names[-1]])
        return f"<Columns: {len(found)} rows, {found.sum()} with a face; {len(names)} columns: {listed}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


class Face(Record):
    """A face in one frame: a row of `ninelight track`, as `face["pose_Ry"]` or `face.pose_Ry`, and groups of it."""

    def _cells(self, names: Iterable[str]) -> Floats:
        return np.array([self[name] for name in names], np.float64)

    def _points(self, axes: str) -> Floats:
        if "x_0" not in self:
            raise ValueError('landmarks need the option with_="landmarks"')
        return self._cells(f"{axis}_{point}" for point in range(68) for axis in axes).reshape(68, -1)

    @property
    def position(self) -> Floats:
        """`pose_Tx`, `pose_Ty`, `pose_Tz`: the point between the eyes, in millimetres."""
        return self._cells(("pose_Tx", "pose_Ty", "pose_Tz"))

    @property
    def angles(self) -> Floats:
        """`pose_Rx`, `pose_Ry`, `pose_Rz`: pitch, yaw and roll, in radians."""
        return self._cells(("pose_Rx", "pose_Ry", "pose_Rz"))

    @property
    def box(self) -> Floats:
        """Left, top, width and height, in pixels."""
        return self._cells(("box_x", "box_y", "box_w", "box_h"))

    @property
    def light_direction(self) -> Floats:
        """The unit vector from the face towards the main light."""
        return self._cells(("light_x", "light_y", "light_z"))

    @property
    def sh(self) -> Floats:
        """The light's nine spherical-harmonic coefficients."""
        return self._cells(f"sh_{index}" for index in range(9))

    def landmarks(self) -> Floats:
        """OpenFace's points in pixels, 68 x 2."""
        return self._points("xy")

    def landmarks_3d(self) -> Floats:
        """The same in camera millimetres, 68 x 3."""
        return self._points("XYZ")

    def __repr__(self) -> str:
        name = f" {self['name']!r}" if self.get("name") else ""
        pitch, yaw, roll = map(math.degrees, self.angles)
        return (
            f"<Face {self['face_id']}{name}: pitch {pitch:.1f}°, yaw {yaw:.1f}°, roll {roll:.1f}°, "
            f"{self['pose_Tz']:.0f} mm away, confidence {self['confidence']:.2f}>"
        )


def faces_in(rows: Iterable[str]) -> list[Face]:
    return [Face(row) for row in map(json.loads, rows) if row["success"]]


class Frame:
    """A tracked frame of a video or a camera."""

    def __init__(self, decoded: native.DecodedFrame, faces: list[Face]) -> None:
        self._decoded = decoded
        self.number = decoded.number
        """Its place, from 1. Frames dropped from a live input leave gaps."""
        self.timestamp = decoded.timestamp
        """Seconds from the first frame."""
        self.faces = faces
        """The faces, in the order of `face_id`."""

    @cached_property
    def picture(self) -> Picture:
        """The pixels, which are converted to RGB when first asked for."""
        return self._decoded.rgb().view(Picture)

    def _repr_png_(self) -> bytes | None:
        return self.picture._repr_png_()

    def __repr__(self) -> str:
        return f"<Frame {self.number} at {self.timestamp:.3f} s: {self.faces}>"
