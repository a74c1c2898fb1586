"""Draws any result, and knows of no example. Users reach these functions as `bw.plots`."""
