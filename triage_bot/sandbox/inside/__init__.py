"""The code that runs inside the sandbox.

It has only the standard library, and lit's Python runs it, which may be as old as 3.8.
"""
