"""Integrals over a block of variables, such as group effects, for given values of the rest."""
