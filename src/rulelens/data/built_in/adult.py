"""Who earned over $50K in the 1994 US census."""

from rulelens.data.source import Source

ADULT = Source("adult", label="income", protected="sex", unprivileged="Female", privileged="Male", favorable=">50K")
