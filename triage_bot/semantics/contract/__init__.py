"""What the compiler was allowed to assume: a table, and what triggers each of its rows."""
