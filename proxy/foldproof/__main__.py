"""`python -m foldproof`."""

import sys

from foldproof.cli import main

sys.exit(main())
