"""Runs the command line, as ``python -m sigpath``."""

import sys

from _sigpath_command import main

if __name__ == "__main__":
    sys.exit(main())
