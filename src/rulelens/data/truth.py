"""What a perturbation planted, against which a detector can be scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Truth:
    """The bias that was put into a data set. Each part is None where there is no such thing to find.

    Parameters
    ----------
    subgroup : array of bool, optional
        Whether each row is in the subgroup to which the bias is confined.
    proxy : str, optional
        The column that gives the groups away.
    joint_proxy : tuple of str
        The columns that give the groups away only together.
    exposed : array of bool, optional
        Whether each row is of the kind that the bias was dealt to, such as the women who were approved.
    features : tuple of str
        The columns that the bias depends on or has changed, other than the protected one and its proxies.

    Examples
    --------
    >>> truth = Truth(subgroup=np.array([True, True, False, False]), proxy="district")
    >>> truth.overlap(np.array([True, False, False, False]))
    0.5
    >>> truth.proxy_rank(["income", "district"])
    2
    """

    subgroup: np.ndarray | None = None
    proxy: str | None = None
    joint_proxy: tuple[str, ...] = ()
    exposed: np.ndarray | None = None
    features: tuple[str, ...] = ()

    @property
    def proxies(self) -> tuple[str, ...]:
        """Every planted column that gives the groups away, alone or with others."""
        return self.joint_proxy if self.proxy is None else (self.proxy, *self.joint_proxy)

    def overlap(self, found: np.ndarray) -> float | None:
        """The Jaccard index of the planted subgroup and the one that a detector found.

        Parameters
        ----------
        found : array of bool

        Returns
        -------
        float or None
            From 0 to 1, or None if no subgroup was planted.
        """
        if self.subgroup is None:
            return None
        return float((found & self.subgroup).sum() / max((found | self.subgroup).sum(), 1))

    def proxy_rank(self, suspects: Sequence[str]) -> int | None:
        """Where a detector puts the planted proxy.

        Parameters
        ----------
        suspects : list of str
            Columns, the likeliest first.

        Returns
        -------
        int or None
            1 for the first place, or None if the proxy is not among them.
        """
        return suspects.index(self.proxy) + 1 if self.proxy in suspects else None

    def for_rows(self, origins: np.ndarray) -> Truth:
        """The same truth for a table whose rows were dropped or repeated after the bias was planted.

        Parameters
        ----------
        origins : array of int
            The position that each row had before.

        Returns
        -------
        Truth
        """
        subgroup, exposed = (None if marks is None else marks[origins] for marks in (self.subgroup, self.exposed))
        return replace(self, subgroup=subgroup, exposed=exposed)

    def is_for(self, rows: int) -> bool:
        """Whether it is about a table of this length.

        Parameters
        ----------
        rows : int

        Returns
        -------
        bool
        """
        return all(marks is None or len(marks) == rows for marks in (self.subgroup, self.exposed))
