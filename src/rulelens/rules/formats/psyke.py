"""Find a table's columns under the names that PSyKE gives to its variables."""

import pandas as pd

from rulelens.tables.columns import letters

_LONGEST_SUFFIX = 6  # digits in the number that PSyKE may put after its variables


def with_numbered_names(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Rename the columns if all of `names` end in one number, as PSyKE's may: PetalLength6, PetalWidth6."""
    present = set(map(letters, frame))
    for length in range(1, _LONGEST_SUFFIX + 1):
        endings = {name[-length:] for name in names}
        share_a_number = len(endings) == 1 and endings.pop().isdigit()
        if not share_a_number or present & set(map(letters, names)):
            break
        by_bare_name = {letters(name[:-length]): name for name in names}
        if present & by_bare_name.keys():
            return frame.set_axis([by_bare_name.get(letters(column), column) for column in frame], axis=1)
    return frame
