"""How near a decision is to another one, and which tasks drive it."""
