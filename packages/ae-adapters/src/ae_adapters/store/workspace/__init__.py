"""The evidence folder that `init` writes and that people then label."""
