"""What tasks and calls are grouped by: attributes, and periods of time."""
