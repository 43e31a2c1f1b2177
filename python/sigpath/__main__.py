"""The ``sigpath`` command, which ``python -m sigpath`` runs too."""

import signal
import sys

from sigpath import _core


def main() -> int:
    """Runs the command line, and returns its exit status."""
    # Python's own handler would wait for the command to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(["sigpath", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
