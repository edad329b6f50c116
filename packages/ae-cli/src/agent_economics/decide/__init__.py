"""From evidence to one decision, or to one bundle."""
