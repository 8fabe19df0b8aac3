"""`python -m logreg`."""

import sys

from logreg.cli import main

sys.exit(main())
