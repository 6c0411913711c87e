"""Recipe to task to answers, concurrently."""
