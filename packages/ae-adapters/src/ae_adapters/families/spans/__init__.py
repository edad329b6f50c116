"""Exports whose records form trees: OpenTelemetry and the tracing platforms.

A source turns its records into `nodes`, and offers `Format(...).source()`. One `assembler` makes the tasks of all.
"""
