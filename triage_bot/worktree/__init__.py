"""A developer's checkout: finding it, its last triage, and applying fixes to it."""
