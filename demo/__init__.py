"""A small suite of our own, triaged from end to end."""
