"""How far diabetes progressed in a year: a regression target. The source does not say which code is which sex."""

import pandas as pd

from rulelens.data.source import Source


def _read() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes  # slow to import, and so left until it is needed

    return load_diabetes(as_frame=True, scaled=False).frame


DIABETES = Source("diabetes", label="target", protected="sex", unprivileged=1, privileged=2, reader=_read)
