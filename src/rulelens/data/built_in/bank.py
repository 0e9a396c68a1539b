"""Who took a term deposit after a Portuguese bank's telephone calls."""

from rulelens.data.download import SURVEY_URL, RemoteFile
from rulelens.data.source import Source

BANK = Source(
    "bank",
    label="y",
    protected="marital",
    unprivileged="married",
    privileged="single",
    favorable="yes",
    leaks=("duration",),  # A call's length is known only once it is over.
    remote_file=RemoteFile(
        f"{SURVEY_URL}/bank-full.csv", sha256="03e78e93396e664a079dff3e1df1b40b6359b1f9945adfb9a09ceabd0fb79193"
    ),
)
