"""Interprets the AMDGPU assembly that llc printed, for one wave."""
