"""The report of what traces cost."""
