"""`python -m inference`."""

import sys

from inference._cli.process import command

sys.exit(command())
