"""Questions about an invented world, whose answers a solver derives."""
