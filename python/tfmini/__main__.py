"""Starts the package's tfmini-run."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from tfmini import _native


def main() -> NoReturn:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(_native.__file__).parent / "bin" / "tfmini-run", ["tfmini-run", *sys.argv[1:]])


if __name__ == "__main__":
    main()
