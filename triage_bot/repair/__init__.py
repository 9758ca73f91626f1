"""Regenerate or edit checks, guard their coverage, and verify them with lit."""
