"""What is asked of a finished decision: its explanation, its segments and its change. The core imports none of it."""
