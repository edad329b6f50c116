"""What the readers of coding agents share, where an agent logs each thread of work in a file of its own."""
