"""The start of the `lagrange` command, and of `python -m lagrange`."""

import gc
import sys


def main() -> None:
    # Importing makes only objects that last, so collecting among them would only slow the start and the exit.
    gc.disable()
    try:
        from lagrange.app import cli

        app = cli.application(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()
    gc.enable()
    cli.run(app)


if __name__ == "__main__":
    main()
