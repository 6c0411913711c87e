"""Jobs in a multi-file project, graded after the agent has gone."""
