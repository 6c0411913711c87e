"""Who writes and reviews tasks, and what they are asked for."""
