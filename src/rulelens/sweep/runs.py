"""One run as planned, and as finished."""

import hashlib
import json
import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rulelens.errors import InputError

GROUPS = ("dataset", "perturbation", "blackbox", "mitigation", "extractor")
ADDITIONS = ("metrics", "checks")  # the user's own, by name
# These change what a run records, and leave it the same experiment.
_EXTRAS = ("report", "skip", "extra_checks", *ADDITIONS)
# Settings that most runs leave as they are. One that has this value is no part of a run's identity.
NEUTRAL: dict[str, Any] = {
    "folds": None,
    "fold": None,
    "max_rows": None,
    "groups": "real",
    "train_only": False,
    "hide": None,
    "validation_size": 0.0,
    "objective": "fidelity",
}
_DIGEST_LENGTH = 16  # hexadecimal digits: among 200,000 runs, two share an id once in a billion sweeps


def digest(*parts: Any) -> str:
    # By way of JSON's text keys, so that a configuration has the same digest once it is saved and read back.
    saved = json.loads(json.dumps(parts, default=str))
    return hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


@dataclass(frozen=True)
class Run:
    """Everything that decides a run's result.

    Attributes
    ----------
    choices
        The file chosen in each of Hydra's groups.
    config
        The resolved configuration, without the keys that only say how to run it, or that are `NEUTRAL`.
    overrides
        What to type after `rulelens run` to get this run alone.
    overridden
        The keys that those overrides set, other than the groups.
    data, code
        The data set's checksum, and the version of the code and the libraries.
    searched, direction
        If it is a trial of a search: the keys that were searched, and "maximize" or "minimize" if that was stated.
    """

    choices: dict[str, str]
    config: dict[str, Any]
    overrides: list[str]
    overridden: list[str]
    name: str = ""
    data: str = ""
    code: str = ""
    searched: list[str] = field(default_factory=list)
    direction: str | None = None

    def setting(self, key: str) -> Any:
        """The value of one of the keys in `NEUTRAL`."""
        return self.config.get(key, NEUTRAL[key])

    @cached_property
    def configuration_id(self) -> str:
        """The same for a run and the outdated runs that it replaces."""
        config = {key: value for key, value in self.config.items() if key not in _EXTRAS}
        # A file is the same file whether its encoding is stated or found.
        config["dataset"] = {key: value for key, value in config["dataset"].items() if key != "encoding"}
        return digest(self.choices, config)

    @cached_property
    def id(self) -> str:
        return digest(self.choices, self.config, self.data, self.code)

    @property
    def blackbox_key(self) -> str:
        """The same for runs that can share a fitted black box."""
        return digest({key: value for key, value in self.config.items() if key not in ("extractor", *_EXTRAS)})

    @property
    def command(self) -> str:
        """Repeats the run in a folder of its own, where it joins no other sweep."""
        return shlex.join(["rulelens", "run", *self.overrides, f"output_dir=outputs/repeat-{self.id[:8]}"])

    @cached_property
    def params(self) -> dict[str, Any]:
        """Flat, with each group under its own name: `extractor`, `extractor.depth`, and so on."""
        flat: dict[str, Any] = self.choices | NEUTRAL
        for key, value in self.config.items():
            if key in _EXTRAS:
                continue
            if isinstance(value, dict):
                flat |= _flattened(key, value)
            else:
                flat[key] = value
        flat.pop("dataset.subgroup", None)  # It is only the default for perturbation.where.
        return flat


def _flattened(prefix: str, part: dict[str, Any]) -> dict[str, Any]:
    """A part inside a part, such as a wrapped learner, has its parameters listed too. Any other dict is one value."""
    flat: dict[str, Any] = {}
    for name, item in part.items():
        is_part = isinstance(item, dict) and "_target_" in item
        flat |= _flattened(f"{prefix}.{name}", item) if is_part else {f"{prefix}.{name}": item}
    return flat


@dataclass(frozen=True)
class Scale:
    """How to read a metric; see `rulelens.auditing.Measurement`."""

    kind: str = "amount"
    better: str = "neither"


@dataclass(frozen=True)
class Details:
    """What the terminal, comparisons and studies need of a run beyond its metrics.

    Attributes
    ----------
    rules, model_rules
        The extracted list as text, and the black box's own if it is a rule list.
    compares
        The two groups, in words.
    rows, schema
        The data set's size before its perturbation, and the pandas type of each column, with the label last.
    features
        The columns that the rules test.
    findings, own_metrics
        What the user's own checks found, and the names of the user's own metrics.
    fingerprints
        Digests of the "rows", as they were perturbed and split, and of the black box's "decisions" unless those are
        amounts. A refit is verified by them.
    decisions
        The rules' outcome for each of some fixed rows, as one character each.
    sizes, selected, test_counts
        For the unprivileged and the privileged group: their sizes; how many the data, the black box and the rules
        select; and how many of the test rows each rule decides. A regressor has none of these.
    """

    rules: str = ""
    compares: str = ""
    rows: int = 0
    schema: dict[str, str] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    own_metrics: list[str] = field(default_factory=list)
    model_rules: str | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)
    decisions: str | None = None
    sizes: list[int] = field(default_factory=list)
    selected: dict[str, list[int]] = field(default_factory=dict)
    test_counts: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Record:
    """A finished or failed run. An undefined metric is None.

    Attributes
    ----------
    seconds
        Time spent on the black box, which runs may share, on the extractor, and on the rest.
    """

    run: Run
    started: float
    seconds: dict[str, float]
    versions: dict[str, str]
    error: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    scales: dict[str, Scale] = field(default_factory=dict)
    details: Details = field(default_factory=Details)

    @property
    def status(self) -> str:
        return "finished" if self.error is None else "failed"

    @property
    def merit(self) -> float | None:
        """The objective on the validation rows, turned so that higher is better."""
        objective = self.run.setting("objective")
        name = f"validation_{objective}"
        value = self.metrics.get(name)
        if value is None:
            return None
        better = {"maximize": "higher", "minimize": "lower", None: self.scales[name].better}[self.run.direction]
        if better == "neither":
            raise InputError(f"{objective} has no better way; give hydra.sweeper.direction=maximize or minimize")
        return value if better == "higher" else -value


@dataclass(frozen=True)
class Product:
    """A run's record, and its artifacts by their file names."""

    record: Record
    files: dict[str, bytes]
