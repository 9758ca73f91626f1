"""The only place where a pull request's code runs."""
