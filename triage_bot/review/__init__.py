"""What a diff means, and which few causes lie behind many failures."""
