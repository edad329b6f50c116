"""Comparisons and studies that start from a results table or eval logs."""
