"""Floating-point formats: their arithmetic, and how IR writes their values."""
