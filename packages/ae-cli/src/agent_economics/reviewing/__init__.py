"""What the terminal app opens, and what it asks of evidence beyond its decision."""
