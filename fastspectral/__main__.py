"""`python -m fastspectral` is the `fastspectral` command."""

import sys

from fastspectral.cli import main

if __name__ == "__main__":
    sys.exit(main())
