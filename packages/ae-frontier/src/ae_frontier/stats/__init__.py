"""The confidence bounds."""
