"""Tracks a face's 3D pose and its lighting, re-renders enrolled faces, and recognises people.

    columns = ninelight.track("clip.mp4")          # column name -> NumPy array
    faces = ninelight.Tracker().push(rgb, 0.0)     # a picture and its seconds -> a list of faces

A command's options are keyword arguments with the same names and defaults: `--crop-size` is `crop_size`, and `--with`
is `with_`. Axes are x right, y down and z forward, in millimetres and radians.
"""

from _ninelight import native as _native

from ._gallery import enroll, evaluate, export, identify, people, remove
from ._machine import adapters, cameras
from ._results import Columns, Face, Frame, Picture, Record, Sample
from ._synth import Synthesis, light, render, synth
from ._track import Tracker, stream, track

Error = _native.Error
__version__ = _native.VERSION
__all__ = [
    "Columns",
    "Error",
    "Face",
    "Frame",
    "Picture",
    "Record",
    "Sample",
    "Synthesis",
    "Tracker",
    "adapters",
    "cameras",
    "enroll",
    "evaluate",
    "export",
    "identify",
    "light",
    "people",
    "remove",
    "render",
    "stream",
    "synth",
    "track",
]
