"""The ``sigpath`` command. It stands outside the package, whose import would load NumPy."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    """Runs the command line, and returns its exit status."""
    package = find_spec("sigpath")
    core = package and PathFinder.find_spec("sigpath._core", package.submodule_search_locations)
    if not (core and core.loader):
        raise ImportError("sigpath's compiled core is missing; reinstall it")
    module = sys.modules.get(core.name)
    if module is None:
        module = module_from_spec(core)
        core.loader.exec_module(module)
    # Python's own handler would wait for the command to return.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(module.command(["sigpath", *sys.argv[1:]]))
