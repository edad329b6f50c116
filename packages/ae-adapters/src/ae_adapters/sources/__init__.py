"""One package or module for each program whose files are read. None imports another."""
