"""From a plan and its arms to a selection."""
