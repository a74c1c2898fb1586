"""One file a problem: a function of the data that returns its exact `Solution`."""

from bothways.lazy import offer_functions

offer_functions(__name__)
