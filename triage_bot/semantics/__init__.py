"""Whether the new code still computes what the test's IR says."""
