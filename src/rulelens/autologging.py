"""Keep MLflow's autologging away from the estimators that rulelens fits internally."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suspend_autologging() -> Iterator[None]:
    """Disable autologging inside a block or a decorated function, so that it creates and edits none of the user's runs.

    MLflow is not imported here: if the user has not imported it, autologging is off.
    """
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    # MLflow's own context manager enables autologging on exit, even when it is nested in another.
    if autologging is None or autologging._AUTOLOGGING_GLOBALLY_DISABLED:
        yield
        return
    with autologging.disable_autologging():
        yield
