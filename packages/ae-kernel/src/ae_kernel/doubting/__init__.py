"""Doubts: signs, in the evidence itself, that a figure is wrong in the agent's favour."""
