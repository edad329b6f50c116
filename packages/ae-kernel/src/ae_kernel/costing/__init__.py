"""What each event and task costs, and the figures over all tasks."""
