"""CSV and JSON as people save them, down to single cells."""
