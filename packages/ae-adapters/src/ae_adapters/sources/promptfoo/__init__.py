"""The output of promptfoo."""
