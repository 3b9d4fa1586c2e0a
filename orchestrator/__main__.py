import sys

from orchestrator.commands.hidden_packages import exit_if_hidden

if __name__ == "__main__":
    exit_if_hidden()
    from orchestrator.cli import main

    sys.exit(main())
