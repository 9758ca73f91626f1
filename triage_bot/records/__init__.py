"""What the stages pass on, and what the JSON reports hold."""
