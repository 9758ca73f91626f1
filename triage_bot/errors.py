"""The error that reaches a user as one line."""


class TriageError(Exception):
    """Something that the user can put right. The message names the cause."""
