"""What all trace sources share."""
