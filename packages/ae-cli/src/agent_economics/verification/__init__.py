"""What differs between a stored report and the same report computed again."""
