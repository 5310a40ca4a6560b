"""`python -m sbml_bden` is the `sbml-bden` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
