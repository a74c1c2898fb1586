"""Profile likelihood: intervals, curves and contours, with the other parameters refitted."""
