"""Loads ninelight's native module. It is apart from `ninelight` so that the command starts without NumPy."""

import signal
import sys

try:
    import _ninelight.native as native
except ImportError as error:
    raise ImportError(
        f"ninelight cannot load its native module ({error}). It needs the libraries of the FFmpeg release that it was "
        "built with (on Debian and Ubuntu: apt install ffmpeg; with Homebrew: brew install ffmpeg). If this system has "
        "another release, build ninelight here: pip install --force-reinstall --no-cache-dir git+URL"
    ) from error

__all__ = ["main", "native"]


def main() -> int:
    """Run the `ninelight` command."""
    # Python's own handler only sets a flag, which nothing would read.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = sys.argv[1:]
    script = sys.orig_argv[1 : len(sys.orig_argv) - len(arguments)]
    return native.main([sys.executable, *script], arguments)
