"""A reader for LLVM IR. It parses only the functions and globals that are asked for."""
