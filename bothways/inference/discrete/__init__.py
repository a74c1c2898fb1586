"""Parameters that take whole values: every value is tried, all through one compiled density."""
