"""`python -m contrastlab` is the `contrastlab` command."""

import sys

from contrastlab.cli import main

if __name__ == "__main__":
    sys.exit(main())
