"""`python -m orchestrator.sweep`, which is `treesweep sweep`."""

import sys

from orchestrator.cli import main

if __name__ == "__main__":
    sys.exit(main(["sweep", *sys.argv[1:]]))
