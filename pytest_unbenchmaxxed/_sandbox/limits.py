"""The limits that code in the sandbox meets. Prompts and docs quote them from here."""

MEMORY_BYTES = 1024 * 2**20
RECURSION_LIMIT = 100_000
"""A depth of calls that always works, also through a cache or a generator expression."""
MAX_VALUE_BYTES = 32 * 2**20
"""Of one encoded result. A longer one is `invalid`."""
MAX_THREADS = 64
LOAD_SECONDS = 5.0
"""CPU time for the code's top level."""
MIN_IDLE_SECONDS = 0.25
MAX_IDLE_SECONDS = 1.0
"""A call may sleep or block for as long as its CPU limit, within these two bounds."""
