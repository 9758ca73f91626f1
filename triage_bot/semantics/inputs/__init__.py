"""The inputs that a function is tried on."""
