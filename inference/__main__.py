"""`python -m inference`."""

import sys

from inference._cli import main

sys.exit(main())
