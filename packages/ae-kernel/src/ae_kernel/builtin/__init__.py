"""The built-in gates and diagnostics, whose source the default contract digest pins."""
