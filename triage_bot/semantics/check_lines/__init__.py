"""Code rebuilt from check lines."""
