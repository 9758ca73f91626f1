"""Runs the assembly that llc printed, natively or under qemu-user."""
