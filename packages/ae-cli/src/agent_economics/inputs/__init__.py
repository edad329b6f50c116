"""From the arguments of a command to what the readers take."""
