"""`--ubx-watch`: each run adds a night to a history, which is judged and drawn anew."""
