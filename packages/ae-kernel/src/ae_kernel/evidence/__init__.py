"""The records of evidence, and how they are checked, joined into tasks and hashed."""
