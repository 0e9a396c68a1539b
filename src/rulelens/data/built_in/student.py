"""Which pupils of two secondary schools passed Portuguese. G1 and G2 are their earlier grades."""

from rulelens.data.download import SURVEY_URL, RemoteFile
from rulelens.data.source import Source

STUDENT = Source(
    "student",
    label="class",
    protected="sex",
    unprivileged="male",
    privileged="female",
    favorable="High",
    remote_file=RemoteFile(
        f"{SURVEY_URL}/student_por_new.csv", sha256="9b28eca5795ae9feeb72eb73b837680ad579c7d991c03014b09c2234d0e1d60d"
    ),
    value_labels={
        "school": {"GP": "Gabriel Pereira", "MS": "Mousinho da Silveira"},
        "sex": {"F": "female", "M": "male"},
        "address": {"R": "rural", "U": "urban"},
        "famsize": {"GT3": "over 3", "LE3": "up to 3"},
        "Pstatus": {"A": "apart", "T": "together"},
    },
)
