"""Which wording a JSON report has, so that `verify` knows whether its sentences can be compared."""

WORDING_REVISION = 1
"""Raise it in a release that changes a report's sentences, its advice, its keys or the order of its rows."""
