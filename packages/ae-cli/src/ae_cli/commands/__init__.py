"""The table of commands, and what runs them."""
