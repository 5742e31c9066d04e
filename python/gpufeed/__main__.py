"""The `gpufeed` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command, and returns its exit status."""
    # Python's own handler only sets a flag, which nothing would look at until the command ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The doctor searches this environment for compilers, even if it was never activated.
    os.environ.setdefault("VIRTUAL_ENV", sys.prefix)
    return _native.command(["gpufeed", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
