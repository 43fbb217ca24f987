"""`python -m fitwright`"""

import sys

from fitwright.cli import main

sys.exit(main())
