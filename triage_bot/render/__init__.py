"""A triage as terminal text, JSON, a comment or a page."""
