"""Schema, migrations and queries. Imports nothing else of ours."""
