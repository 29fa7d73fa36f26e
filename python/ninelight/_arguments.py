"""Turns keywords into the command's arguments. Their names, defaults, checks and help all come from the command."""

import csv
import difflib
import inspect
import keyword
import os
import re
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from _ninelight import native

Function = TypeVar("Function", bound=Callable[..., Any])

# What joins the parts of a value, by how the command's help shows it. Any other has commas.
SEPARATORS = {"WxH": "x", "FROM[:TO]": ":", "HOST:PORT": ":", "K/N": "/"}


def keyword_of(option: str) -> str:
    name = option.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


# Python always asks for JSON, and reads it.
OPTIONS = {
    command: {keyword_of(option.name): option for option in options if option.name != "json"}
    for command, options in native.options()
}


def in_python_terms(text: str) -> str:
    """Name the options in a message as keywords: `--crop-size <PX>` is `crop_size=`."""

    def replace(match: re.Match[str]) -> str:
        name = keyword_of(match[1])
        option = next((options[name] for options in OPTIONS.values() if name in options), None)
        return match[0] if option is None else name + ("=" if option.value_name else "=True")

    return re.sub(r"(?<![^\s'(\[<|])--([a-z][a-z-]*)(?: <[^>]*>|\[=<[^>]*>\]| (?=[A-Z]+\b))?", replace, text)


def without_files(text: str) -> str:
    """Speak of what the user gave, such as `array-1`, in place of the private files of `Arguments`."""
    if "ninelight-" not in text:
        return text
    return re.sub(
        re.escape(tempfile.gettempdir()) + r".ninelight-\w+.((?:array|table)-\d+)(?:\.pnm|\.csv)?", r"\1", text
    )


def is_single(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike) or not np.iterable(value)


def is_several(sources: Any) -> bool:
    """Whether these are several files or pictures, such as a list, a glob or a column of paths."""
    kind = getattr(getattr(sources, "dtype", None), "kind", None)
    return isinstance(sources, list | tuple | Iterator) or (kind in ("O", "U") and not is_single(sources))


def as_array(picture: Any) -> Any:
    """The array of a PIL image holds indices or inks in some modes, so those are converted."""
    is_odd = hasattr(picture, "getbands") and picture.mode in ("1", "P", "PA", "LA", "CMYK", "YCbCr", "HSV")
    return picture.convert("RGB") if is_odd else picture


class Arguments:
    """A command's arguments. Arrays and tables become files in a private folder, which lasts as long as the `with`."""

    def __init__(self, command: str, keywords: Mapping[str, object], allowed: Iterable[str] | None = None) -> None:
        self._command = command
        self._keywords = keywords
        self._allowed = list(OPTIONS[command] if allowed is None else allowed)
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._files = 0

    def __enter__(self) -> "Arguments":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            self._folder.cleanup()

    def words(self, *positional: str | os.PathLike[str], flags: Iterable[str] = ()) -> list[str]:
        options = [word for name, value in self._keywords.items() for word in self._option(name, value)]
        return [self._command, *options, *flags, "--", *map(os.fsdecode, positional)]

    def paths_of(self, sources: Any, bgr: bool) -> list[str]:
        return [self._path_of(source, bgr) for source in (sources if is_several(sources) else [sources])]

    def _path_of(self, source: Any, bgr: bool) -> str:
        """A path as it is, or that of a file with this picture, or of a folder with these frames."""
        if isinstance(source, str | bytes | os.PathLike):
            return os.fsdecode(source)
        pixels = np.asarray(as_array(source))
        if pixels.ndim == 4:
            path = self._new_file("array", "")
            path.mkdir()
            for number, frame in enumerate(pixels):
                (path / f"{number}.pnm").write_bytes(native.encode(frame, bgr, compressed=False))
        else:
            path = self._new_file("array", ".pnm")
            path.write_bytes(native.encode(pixels, bgr, compressed=False))
        return str(path)

    def _new_file(self, kind: str, extension: str) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="ninelight-", ignore_cleanup_errors=True)
        self._files += 1
        return Path(self._folder.name, f"{kind}-{self._files}{extension}")

    def _option(self, name: str, value: Any) -> list[str]:
        name = keyword_of(name)
        if name not in self._allowed:
            guesses = "".join(
                f"; did you mean {guess!r}?" for guess in difflib.get_close_matches(name, self._allowed, 1)
            )
            raise TypeError(f"unexpected keyword argument {name!r}{guesses}")
        option = OPTIONS[self._command][name]
        flag = "--" + option.name
        if option.value_name == "TRACK" and hasattr(value, "keys"):
            value = self._table(value)
        elif hasattr(value, "tolist"):
            value = value.tolist()
        if option.value_name is None or value is None or isinstance(value, bool):
            return [flag] if value else []
        if is_single(value):
            return [f"{flag}={_text(value, option.value_name)}"]
        # Numbers are the parts of one value, as in lamp=(40, 15).
        parts = list(value)
        is_repeated = option.repeats and (not parts or isinstance(parts[0], str) or not is_single(parts[0]))
        return [f"{flag}={_text(each, option.value_name)}" for each in (parts if is_repeated else [parts])]

    def _table(self, columns: Any) -> Path:
        path, names = self._new_file("table", ".csv"), list(columns.keys())
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = zip(*(np.atleast_1d(columns[name]).tolist() for name in names), strict=True)
            # NaN is an empty cell.
            csv.writer(file).writerows([names, *([cell if cell == cell else None for cell in row] for row in rows)])
        return path


def _text(value: Any, value_name: str) -> str:
    if is_single(value):
        return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)
    if value_name.startswith("COLOUR"):
        return bytes(list(value)).hex()
    return SEPARATORS.get(value_name, ",").join(_text(part, "COLOUR") for part in value)


def _default(option: native.CommandOption) -> object:
    if option.value_name is None:
        return False
    is_number = option.default and re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", option.default)
    return (float if is_number[2] else int)(is_number[0]) if is_number else option.default


def with_options(command: str, allowed: Iterable[str] | None = None) -> Callable[[Function], Function]:
    """List the command's options in a function's signature and docstring, in place of its `**options`."""

    def document(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        names = OPTIONS[command] if allowed is None else allowed
        options = {name: OPTIONS[command][name] for name in names if name not in signature.parameters}
        only_keyword = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, only_keyword, default=_default(option)) for name, option in options.items()]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        lines = [
            textwrap.fill(
                f"{name}: {in_python_terms(option.help)}", 100, initial_indent="  ", subsequent_indent=" " * 6
            )
            for name, option in options.items()
        ]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", f"Options of `ninelight {command}`:", *lines])
        return function

    return document
