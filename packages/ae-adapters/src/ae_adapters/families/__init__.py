"""The three shapes that exports have, and how each becomes tasks."""
