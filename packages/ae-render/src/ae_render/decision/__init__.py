"""Reports of one decision."""
