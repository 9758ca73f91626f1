"""From reports to failing tests: what failed, how, and where. Runs nothing."""
