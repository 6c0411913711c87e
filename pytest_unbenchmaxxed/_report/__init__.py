"""From verdicts to a scorecard, and from that to every report."""
