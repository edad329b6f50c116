"""Files, folders, processes and formats. Nothing here knows of any source."""
