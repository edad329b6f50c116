"""What `compare`, `plan` and `frontier` share."""
