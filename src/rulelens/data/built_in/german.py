"""German credit risks. The source's coding of sex is unreliable, so age is protected."""

from rulelens.data.source import Source

GERMAN = Source(
    "german",
    label="credit_risk",
    protected="age",
    unprivileged="up to 25",
    privileged="over 25",
    favorable="good",
    bands=[25],
)
