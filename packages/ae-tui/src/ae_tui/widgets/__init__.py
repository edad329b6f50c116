"""The parts that several panes share."""
