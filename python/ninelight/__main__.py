"""`python -m ninelight` is the command."""

import sys

from _ninelight import main

sys.exit(main())
