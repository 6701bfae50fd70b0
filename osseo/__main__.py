"""Running the command line as `python -m osseo`."""

import sys

from .campaign.cli import main

sys.exit(main())
