"""One file per target or dialect: how its lines read, what they do and cost, and how it runs."""
