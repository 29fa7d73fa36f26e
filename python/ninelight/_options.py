"""The types of the commands' options. A test holds their names to the command line's."""

import os
from collections.abc import Sequence
from typing import Any, Protocol, TypedDict

from numpy.typing import ArrayLike

FilePath = str | os.PathLike[str]
# A file, a picture, or frames x height x width x channels.
Source = FilePath | ArrayLike
Names = str | Sequence[str]
Size = str | tuple[int, int]
Sweep = str | float | tuple[float, float]


class Table(Protocol):
    """Columns by name: a dictionary or a DataFrame."""

    def keys(self) -> Any: ...
    def __getitem__(self, name: str, /) -> Any: ...


class AdapterOptions(TypedDict, total=False):
    adapter: str | int | None


class FindingOptions(AdapterOptions, total=False):
    focal: float | None
    fov: float | None
    points: FilePath | None
    networks: FilePath | None


class TrackerOptions(FindingOptions, total=False):
    with_: Names | None
    faces: int
    smooth: bool | float | None
    live: bool
    gallery: FilePath | None
    calibration: FilePath | None
    fx: float | None
    fy: float | None
    cx: float | None
    cy: float | None


class TrackOptions(TrackerOptions, total=False):
    refine: bool
    jobs: int | None
    output: FilePath | None
    format: str | None
    overlay: FilePath | None
    plot: FilePath | None
    scene: FilePath | None
    crops: FilePath | None
    crop_style: Names
    crop_size: int
    show: bool
    camera_size: Size | None
    camera_rate: float | None
    camera_format: str | None
    camera_driver: str
    opentrack: str | tuple[str, int] | None
    vmc: str | tuple[str, int] | None
    vmc_names: str
    recentre: bool
    smooth_rows: bool


class EnrollOptions(FindingOptions, total=False):
    add: bool
    replace: bool
    face: int | None
    force: bool
    aligned: bool
    texture: FilePath | None


class RecognitionOptions(FindingOptions, total=False):
    aligned: bool
    threshold: float
    bootstrap: FilePath | None
    measure: str | None
    difference: str | None


class IdentifyOptions(RecognitionOptions, total=False):
    method: str
    top: int | None
    explain: FilePath | None
    relit: FilePath | None


class EvaluateOptions(RecognitionOptions, total=False):
    method: Names
    plot: FilePath | None
    cmc: FilePath | None


class LightOptions(TypedDict, total=False):
    light: FilePath | Table | None
    lamp: str | Sequence[Any] | None
    ambient: str | float | Sequence[Any] | None
    environment: FilePath | None
    sh: ArrayLike | None
    gain: float


class LightCommandOptions(LightOptions, total=False):
    output: FilePath | None
    frame: int | None


class DrawingOptions(LightOptions, AdapterOptions, total=False):
    neutral: bool
    size: Size
    focal: float | None
    samples: int | None
    shadows: bool
    background: FilePath | tuple[int, int, int]
    layers: Names | None


class SynthesisOptions(DrawingOptions, total=False):
    motion: FilePath | Table | None
    yaw: Sweep | None
    pitch: Sweep | None
    roll: Sweep | None
    frames: int | None
    random: Names | None
    seed: int


class SynthOptions(SynthesisOptions, total=False):
    format: str
    labels: bool
    contact_sheet: bool
    shard: str | tuple[int, int]
