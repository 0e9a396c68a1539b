"""Which Open University students passed their course."""

from rulelens.data.download import SURVEY_URL, RemoteFile
from rulelens.data.source import Source

OULAD = Source(
    "oulad",
    label="final_result",
    protected="gender",
    unprivileged="male",
    privileged="female",
    favorable="Pass",
    remote_file=RemoteFile(
        f"{SURVEY_URL}/oulad_clean.csv", sha256="79da53cda30ae6fbe069c6bfd8d6d36f3235ca13e06954ba4fc78f1124d6eeac"
    ),
    dropped_columns=("id_student",),
    value_labels={
        "gender": {"F": "female", "M": "male"},
        "age_band": {"0-35": "0-35", "35-55": "35-55", "55<=": "55 or over"},
        "disability": {"N": "no", "Y": "yes"},
    },
)
