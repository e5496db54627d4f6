"""`python -m cvmlab`, the same as the cvmlab command."""

import gc
import sys

from .cli import main

# A run's report waits on this. Looking through the libraries' objects, as they load and at exit, took a fifth of it.
gc.set_threshold(50_000)
status = main()
gc.freeze()
sys.exit(status)
