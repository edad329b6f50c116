"""What a check is, and the digest that pins a set of checks."""
