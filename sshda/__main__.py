"""`python -m sshda` is the `sshda` command."""

import sys

from sshda.cli import main

if __name__ == "__main__":
    sys.exit(main())
