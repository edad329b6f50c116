"""The size and the frozen terms of a study."""
