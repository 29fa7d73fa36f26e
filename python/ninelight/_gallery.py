"""Galleries: enrolment and recognition."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ._arguments import Arguments, is_several, with_options, without_files
from ._calls import run
from ._options import EnrollOptions, EvaluateOptions, FilePath, IdentifyOptions, Source
from ._results import Record, record

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack


@with_options("enroll")
def enroll(
    gallery: FilePath,
    name: str,
    *files: Source | Iterable[Source],
    bgr: bool = False,
    progress: bool | None = None,
    **options: Unpack[EnrollOptions],
) -> None:
    """Build a person's 3D face from photographs, videos, arrays or one scan, and keep it in the folder `gallery`."""
    with Arguments("enroll", options) as arguments:
        run(
            arguments.words(gallery, name, *(path for file in files for path in arguments.paths_of(file, bgr))),
            progress,
        )


def people(gallery: FilePath) -> list[str]:
    """The names in a gallery, as `ninelight list` gives them."""
    return run(Arguments("list", {}).words(gallery))


def remove(gallery: FilePath, name: str) -> None:
    """Delete a person from a gallery."""
    run(Arguments("remove", {}).words(gallery, name))


def export(gallery: FilePath, name: str, output: FilePath) -> None:
    """Write a person's face as a 3D model, in the format that the extension of `output` names."""
    run(Arguments("export", {"output": output}).words(gallery, name))


@overload
def identify(  # type: ignore[overload-overlap]
    gallery: FilePath,
    probe: FilePath | NDArray[Any],
    *,
    bgr: bool = False,
    progress: bool | None = None,
    **options: Unpack[IdentifyOptions],
) -> Record: ...
@overload
def identify(
    gallery: FilePath,
    probe: Iterable[FilePath | NDArray[Any]],
    *,
    bgr: bool = False,
    progress: bool | None = None,
    **options: Unpack[IdentifyOptions],
) -> list[Record]: ...
@with_options("identify")
def identify(
    gallery: FilePath,
    probe: Any,
    *,
    bgr: bool = False,
    progress: bool | None = None,
    **options: Unpack[IdentifyOptions],
) -> Record | list[Record]:
    """Name the people in a video, a photograph or an array, and give the line of `ninelight identify --json`.

    A list of probes gives a list, and reads the gallery once. If some fail, the exception has it as `partial`.
    """
    is_list = is_several(probe)
    with Arguments("identify", options) as arguments:
        paths = arguments.paths_of(probe, bgr)
        if not is_list and paths != ["-"]:
            # The command goes on after a missing probe, so its error would not be a FileNotFoundError.
            Path(paths[0]).stat()
        words = arguments.words(gallery, *paths, flags=["--json"])
        answers = run(words, progress, lambda line: record(without_files(line))) if paths else []
    return answers if is_list else answers[0]


@with_options("evaluate")
def evaluate(manifest: FilePath, *, progress: bool | None = None, **options: Unpack[EvaluateOptions]) -> list[Record]:
    """Measure recognition on a list of labelled files, and give the lines of `ninelight evaluate --json`."""
    return run(Arguments("evaluate", options).words(manifest, flags=["--json"]), progress, record)
