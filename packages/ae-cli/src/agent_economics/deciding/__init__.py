"""What `evaluate`, `verify` and `review` add to the kernel's decision."""
