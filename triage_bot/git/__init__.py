"""Test files as git has them: in a work tree, or between two commits."""
