"""A decision on every task from labels on some. docs/internals/sampling.md has the method."""
