"""Pure numpy statistics."""
