"""Which US communities had much violent crime. A row is a place, and not a person."""

from rulelens.data.download import SURVEY_URL, RemoteFile
from rulelens.data.source import Source

CRIME = Source(
    "crime",
    label="class",
    protected="Black",
    unprivileged="yes",
    privileged="no",
    favorable="low crime",
    leaks=("ViolentCrimesPerPop",),  # The label is whether this is under 0.7.
    remote_file=RemoteFile(
        f"{SURVEY_URL}/communities_crime.csv", sha256="6ca7f7a9c71b7aa61b2b0a95769f296e8194ab212b1b2723f2017b8780492fa7"
    ),
    dropped_columns=("state", "communityname", "fold"),
    value_labels={"Black": {0: "no", 1: "yes"}, "class": {0: "low crime", 1: "high crime"}},
)
