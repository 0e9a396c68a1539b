"""Which credit card clients in Taiwan missed their next payment."""

from rulelens.data.download import SURVEY_URL, RemoteFile
from rulelens.data.source import Source

CREDIT = Source(
    "credit",
    label="default payment",
    protected="SEX",
    unprivileged="male",
    privileged="female",
    favorable="no",
    remote_file=RemoteFile(
        f"{SURVEY_URL}/credit-card-clients.csv",
        sha256="7cfc3bb35b6986be40cccb5d490806f082b46f93afafdce27fd7f409eb5abb02",
    ),
    value_labels={
        "SEX": {1: "male", 2: "female"},
        "EDUCATION": {
            1: "graduate school",
            2: "university",
            3: "high school",
            4: "other",
            0: "undocumented",
            5: "undocumented",
            6: "undocumented",
        },
        "MARRIAGE": {1: "married", 2: "single", 3: "other", 0: "undocumented"},
        "default payment": {0: "no", 1: "yes"},
    },
)
