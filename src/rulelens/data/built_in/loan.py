"""Loan applications, as both papers use them."""

from rulelens.data.source import Source

LOAN = Source(
    "loan",
    label="Loan_Status",
    protected="Gender",
    unprivileged="Female",
    privileged="Male",
    favorable="Y",
    complete=True,
)
