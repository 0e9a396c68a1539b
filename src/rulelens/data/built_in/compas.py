"""Whether defendants in Broward County offended again within two years."""

from rulelens.data.source import Source

COMPAS = Source(
    "compas",
    label="two_year_recid",
    protected="race",
    unprivileged="African-American",
    privileged="Caucasian",
    favorable=0,
)
