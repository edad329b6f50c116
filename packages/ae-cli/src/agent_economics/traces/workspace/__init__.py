"""The evidence folder that `init` writes and users fill in."""
