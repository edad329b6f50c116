"""What the calls of an export cost, in all and by group."""
