"""Escaping, and the Markdown and SVG pieces that reports are made of."""
