"""A frequentist answer that is not the MLE's."""

from dataclasses import dataclass

from bothways.results.estimate import Estimate, Kind


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Classical(Estimate):
    """The textbook's answer for a small sample, such as Welch's, with all of the MLE's names.

    `label` heads its rows in a comparison, and `method` says in a few words how it was found.
    """

    kind: Kind = "classical"
    interval_kind: str = "confidence"
    label: str
    method: str
