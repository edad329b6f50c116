"""Tables of attempts, from eval tools."""
