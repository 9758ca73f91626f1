"""A test file: its RUN lines, directives and functions, and what an edit does to its coverage."""
