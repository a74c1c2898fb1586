"""One file a problem: a function of the data that returns a plain `pm.Model`."""

from bothways.lazy import offer_functions

offer_functions(__name__)
