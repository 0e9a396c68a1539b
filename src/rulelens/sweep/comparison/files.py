"""A sweep's folder compare/, which holds one comparison at a time and knows which runs that was made from."""

import re
from collections.abc import Mapping
from pathlib import Path

from rulelens.outputs import Outputs
from rulelens.sweep.runs import Record, digest
from rulelens.sweep.store.folder import Folder

LEADERBOARD = "leaderboard.csv"
_PAGE = "README.md"
_LINK = re.compile(r"^(?:!|- )\[([^/\\\]]+)\]\(\1\)$", re.MULTILINE)
_IMAGES = (".png", ".svg")  # that Markdown can show
# Only the command writes these. They are known by name too, in case the page that lists them is gone.
_REQUESTED = [
    *("leaderboard.tex", "ranks.tex", "pairs.tex", "ranks.csv", "pairs.csv", "blocks.csv", "power.csv"),
    *(f"{figure}.{form}" for figure in ("critical_difference", "power") for form in ("png", "pdf", "svg")),
]


class ComparisonFolder:
    """Its README.md links to every other file, and ends with a stamp of the runs."""

    def __init__(self, folder: Folder) -> None:
        self._path = folder.path / "compare"
        self._outputs = Outputs(self._path, {_PAGE: "Means over seeds, with 95% intervals"})

    def check(self) -> None:
        """Raise if a file of the user's is where every comparison writes."""
        self._outputs.check([_PAGE, LEADERBOARD])

    def still_good(self, records: list[Record], redraw: bool) -> tuple[Path, ...]:
        """The files that a sweep of these runs leaves as they are; none if it must write the comparison again."""
        page = self._page()
        listed = [self._path / name for name in (_PAGE, *_LINK.findall(page))]
        present = tuple(file for file in listed if file.exists())
        if _stamp(records, requested=True) in page:
            return present
        is_whole = len(present) == len(listed)
        return present if _stamp(records, requested=False) in page and is_whole and not redraw else ()

    def write(self, text: str, files: Mapping[str, bytes], records: list[Record], requested: bool) -> tuple[Path, ...]:
        """Replace the last comparison. `text` begins the page, and `requested` says that the command made it."""
        images = "".join(f"\n![{name}]({name})\n" for name in files if name.endswith(_IMAGES))
        others = "".join(f"- [{name}]({name})\n" for name in files if not name.endswith(_IMAGES))
        page = f"{text}{images}\n{others}\n{_stamp(records, requested)}\n"
        # The page goes last, so that a command that is killed half way leaves no stamp on files it did not write.
        self._outputs.write({**files, _PAGE: page.encode()}, obsolete=[*_LINK.findall(self._page()), *_REQUESTED])
        return tuple(self._path / name for name in (_PAGE, *files))

    def discard_outdated(self, records: list[Record]) -> None:
        """For a sweep that makes no comparison: remove one that the command made from other runs."""
        page = self._page()
        was_requested = any((self._path / name).exists() for name in _REQUESTED)
        if was_requested and _stamp(records, requested=True) not in page:
            self._outputs.write({}, obsolete=[_PAGE, *_LINK.findall(page), *_REQUESTED])

    def _page(self) -> str:
        page = self._path / _PAGE
        return page.read_text("utf-8", errors="replace") if page.is_file() else ""


def _stamp(records: list[Record], requested: bool) -> str:
    # A run that is made again has other timings, but one that only fails again changes nothing.
    runs = sorted((record.run.id, record.started if record.error is None else 0) for record in records)
    return f"<!-- made by {'rulelens compare' if requested else 'a sweep'} from the runs {digest(runs)} -->"
