"""What earlier runs say about a failure, and the nightly summary."""
