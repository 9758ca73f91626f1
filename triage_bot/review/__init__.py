"""What a fix's diff means, and the few causes behind all the failures."""
