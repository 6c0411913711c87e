"""Work that threads must not do at the same time."""

import threading

# Two threads that enter one package by different modules can deadlock on its import. And Python 3.11 counts
# its parser's depth per interpreter, while pytest parses each of our modules as it is imported.
IMPORTING_OR_PARSING = threading.RLock()
