"""What runs the new code: the IR interpreter, Alive2, a processor or its emulator."""
