"""One decision beside others: those of its segments, and an earlier one."""
