"""Interprets the PTX that llc printed, for one thread."""
