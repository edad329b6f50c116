"""Evidence that is too large to hold, costed in ranges of tasks by this machine's processes or by a cluster."""
