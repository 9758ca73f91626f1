"""Text in, records out. Imports nothing else of ours."""
