"""What the terminal app asks of evidence, beyond its decision."""
