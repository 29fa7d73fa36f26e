"""Waits for native work, with progress and Ctrl-C, and passes on its messages."""

import atexit
import contextlib
import logging
import os
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

from _ninelight import native

from ._arguments import in_python_terms, without_files

# Seconds between looks at the progress and at Ctrl-C.
POLL = 0.1
# Seconds that a call takes before its progress is shown.
BRIEF = 1.0
# Seconds that interrupted work gets to complete its files. What waits on a silent input is then left behind.
PATIENCE = 3.0

logger = logging.getLogger("ninelight")
atexit.register(native.close_devices)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=native.after_fork)


def _stop(call: native.Call) -> None:
    # A forked child has no such work to stop.
    with contextlib.suppress(native.Error):
        call.interrupt()
        call.wait(PATIENCE)


class Call:
    """Native work that has been started."""

    def __init__(self, start: Callable[..., native.Call], *arguments: Any, progress: bool | None = None) -> None:
        try:
            self.native = start(*arguments)
        except ValueError as error:
            raise ValueError(in_python_terms(str(error))) from None
        # Called once: on request, when this is dropped, or before the interpreter unloads the driver.
        self.stop = weakref.finalize(self, _stop, self.native)
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shows_progress = is_watched if progress is None else progress
        self._errors: list[str] = []

    def wait(self) -> None:
        """Wait for the end, or for the next frame of stepwise work."""
        started, bar = time.monotonic(), None
        try:
            while not self.native.wait(POLL):
                self._log()
                if self._shows_progress and time.monotonic() - started > BRIEF:
                    bar = self._show(bar)
        except BaseException:
            self.stop()
            raise
        finally:
            if bar is not None:
                bar.close()
            self._log()

    def finish(self, collect: Callable[[], Any] | None = None) -> Any:
        """The work's result, or what `collect` gives. An exception has the latter as `partial`."""
        try:
            self.wait()
            result = self.native.result()
        except BaseException as error:
            if isinstance(error, native.Error | ValueError | OSError) and len(error.args) == 1:
                error.args = ("\n".join([*self._errors, in_python_terms(without_files(str(error)))]),)
            if collect:
                error.partial = collect()  # type: ignore[attr-defined]
            raise
        return collect() if collect else result

    def _log(self) -> None:
        for message, is_summary in self.native.take_messages():
            message = in_python_terms(without_files(message))
            if message.startswith("error: "):
                self._errors.append(message.removeprefix("error: "))
            else:
                # A table in memory has the columns that its maker chose, so their lack is no cause for a warning.
                logger.log(logging.INFO if is_summary or message.startswith("table-") else logging.WARNING, message)

    def _show(self, bar: Any) -> Any:
        if (progress := self.native.progress()) is None:
            return bar
        label, done, total = progress
        if bar is None or bar.desc != label or done < bar.n:
            from tqdm import tqdm  # It takes longer to import than a short call runs.

            if bar is not None:
                bar.close()
            bar = tqdm(desc=label, total=total, initial=done, unit=" frames", leave=False)
        bar.update(done - bar.n)
        return bar


def run(words: list[str], progress: bool | None = None, parse: Callable[[str], Any] = str) -> list[Any]:
    """Run a command, and give the lines that it prints."""
    call = Call(native.Call.command, words, False, progress=progress)
    lines: list[Any] = call.finish(lambda: [parse(line) for line in call.native.take_printed()])
    return lines
