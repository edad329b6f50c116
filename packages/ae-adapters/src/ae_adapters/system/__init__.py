"""Files, folders and worker processes."""
