"""`python -m xpeval`."""

import sys

from ._benchmark import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
