"""The lessons, in order."""

from dataclasses import dataclass

from bothways.errors import InputError


@dataclass(frozen=True)
class Lesson:
    number: int
    name: str
    title: str
    question: str

    @property
    def file(self) -> str:
        return f"lesson_{self.number:02}_{self.name}.py"


LESSONS = (
    Lesson(
        1,
        "line",
        "A line and its errors",
        "You have fitted a line. How well does it predict a place that you never measured?",
    ),
    Lesson(
        2,
        "likelihood",
        "Maximum likelihood",
        "Ten readings scatter, and nobody told you by how much. Where does an error bar come from?",
    ),
    Lesson(
        3,
        "distribution",
        "Fitting a distribution",
        "You have a list of events and no error bars. How do you fit a shape to them?",
    ),
    Lesson(
        4,
        "prior",
        "Adding a prior",
        "You knew something before you measured. How far should two readings change your mind?",
    ),
    Lesson(
        5,
        "unknowns",
        "More unknowns than data",
        "Can two observations tell you three numbers?",
    ),
    Lesson(
        6,
        "coverage",
        "Confidence or credibility",
        "Two intervals both say 68%. What exactly has each one promised?",
    ),
    Lesson(
        7,
        "sampler",
        "Can the sampler be trusted?",
        "A sampler always hands you numbers. How would you know if they were wrong?",
    ),
    Lesson(
        8,
        "counts",
        "Small counts and limits",
        "You counted three, or none at all. What can you honestly claim?",
    ),
    Lesson(
        9,
        "shrinkage",
        "Shrinkage",
        "The best of eight schools gained 28 points. Should you believe that it is that good?",
    ),
    Lesson(
        10,
        "data",
        "Fit your own data",
        "You have a file from the lab and a formula. Does the formula fit, and with what errors?",
    ),
    Lesson(
        11,
        "effect",
        "Is there an effect?",
        "Your result lies two and a half errors from zero. Have you found something?",
    ),
    Lesson(
        12,
        "nuisance",
        "Nuisance parameters",
        "Your answer depends on a number that you do not care about. How do you get rid of it?",
    ),
    Lesson(
        13,
        "intervals",
        "When intervals mislead",
        "Every step of the calculation was right. Can the interval still be absurd?",
    ),
    Lesson(
        14,
        "signals",
        "Signals in noise",
        "A signal fades. How well can you still tell its size, its frequency and when it came?",
    ),
)

# The title of each part of the course, by its first lesson.
PARTS = {
    1: "The likelihood",
    4: "Priors, and what each school promises",
    7: "In practice",
    11: "Harder questions",
}


def find(wanted: str) -> Lesson:
    """The lesson with this number or name."""
    for lesson in LESSONS:
        if wanted.strip().lower().lstrip("0") in (str(lesson.number), lesson.name):
            return lesson
    known = ", ".join(f"{lesson.number} {lesson.name}" for lesson in LESSONS)
    raise InputError(f"there is no lesson {wanted!r}; give a number or a name: {known}")
