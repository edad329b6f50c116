"""Arithmetic and number formats that give the same result on every machine."""
