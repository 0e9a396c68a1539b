"""What several test modules share."""

import json
import os
import pkgutil
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forking import forked
from forking import wait_for as wait_for
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import rulelens
from rulelens import load_dataset
from rulelens.models.encoding import with_encoding
from rulelens.rules import AtLeast, Column, Interval, Members, Rule, RuleList

ROOT = Path(__file__).parents[1]
RULELENS = [sys.executable, "-m", "rulelens"]


def module_names():
    """Every module of the package, but for the one that would run the command."""
    found = pkgutil.walk_packages(rulelens.__path__, "rulelens.")
    return [module.name for module in found if "__main__" not in module.name]


def need(program):
    """The program's path. Without it a test is skipped, except in CI, which must run them all."""
    path = shutil.which(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def command(*args, env=None):
    """The command line in a process of its own: its `returncode`, `stdout` and `stderr`."""
    with forked(*args, env=env) as process:
        process.wait()
    return process


def cold_command(*args, **options):
    """The same in a new interpreter, which takes seconds longer."""
    return subprocess.run([*RULELENS, *map(str, args)], capture_output=True, text=True, timeout=240, **options)


def invoke(capsys, *args):
    """The command line without a new process: its exit status, output and errors."""
    from rulelens.cli.main import main

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exit_:
        patch.setattr(sys, "argv", ["rulelens", *map(str, args)])
        main()
    return exit_.value.code or 0, *capsys.readouterr()


def scikit_learn_checks(*estimators):
    """Parametrise a test with its checks, less those for other array libraries, which would only skip."""
    from sklearn.utils.estimator_checks import estimator_checks_generator

    named = [
        (getattr(check, "func", check).__name__, estimator, check)
        for own in estimators
        for estimator, check in estimator_checks_generator(own)
    ]
    cases = [
        pytest.param(*case, id=f"{type(case[0]).__name__}-{name}") for name, *case in named if "array_api" not in name
    ]
    return pytest.mark.parametrize(("estimator", "check"), cases)


def biased_hiring():
    """Each income from 1 to 100 twice per sex. Women are approved above 70 (60 of 200) and men above 40 (120)."""
    table = pd.DataFrame({"income": np.repeat(np.arange(1, 101), 4), "sex": ["F", "M"] * 200})
    return table.assign(approved=np.where(table["income"] > np.where(table["sex"] == "F", 70, 40), "yes", "no"))


def audited(capsys, file, *args):
    """`rulelens audit --fail-on-flag`: its exit status, and its report or else its error."""
    status, _, error = invoke(capsys, "audit", file, *args, "--fail-on-flag")
    return status, error if status == 2 else json.loads(Path("audit/report.json").read_text(encoding="utf-8"))


def selected(report, attribute=0):
    return {", ".join(map(str, g["group"])): g["selected"] for g in report["attributes"][attribute]["groups"]}


@contextmanager
def background(args, **options):
    process = subprocess.Popen(list(map(str, args)), start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def store(uri=None):
    from mlflow import MlflowClient

    return MlflowClient(uri or f"sqlite:///{Path('outputs/mlflow.db').resolve()}")


def tracked(experiment="default", uri=None):
    return store(uri).search_runs([store(uri).get_experiment_by_name(experiment).experiment_id])


def assert_mirrored(folder):
    """The folder has one experiment, whose active runs are its rows, under distinct names and with their files."""
    place = os.path.relpath(folder, "outputs")
    (experiment,) = store().search_experiments(filter_string=f"tags.`rulelens.folder` = '{place}'")
    table, runs = pd.read_csv(f"{folder}/runs.csv", dtype={"id": str}), tracked(experiment.name)
    assert sorted(run.data.tags["rulelens.id"] for run in runs) == sorted(table["id"])
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len({run.info.run_name for run in runs}) == len(runs)
    for run in runs:
        assert "rules.pl" in [file.path for file in store().list_artifacts(run.info.run_id)]


def assert_each_once(count, folder="outputs/default", uri=None):
    table, runs = pd.read_csv(f"{folder}/runs.csv", dtype={"id": str}), tracked(Path(folder).name, uri)
    assert list(table["status"]) == ["finished"] * count
    assert [run.info.status for run in runs] == ["FINISHED"] * count
    assert {run.data.tags["rulelens.id"] for run in runs} == set(table["id"])
    assert table["id"].is_unique


@cache
def fitted(name, rows=1500):
    """Part of a data set, and a forest fitted on it."""
    data = load_dataset(name, complete=False)
    X, y = data.X.head(rows), data.y.head(rows)
    forest = RandomForestRegressor if data.favorable is None else RandomForestClassifier
    return X, with_encoding(forest(10, max_depth=4, random_state=0), "ordinal").fit(X, y)


def ask_prolog(rules, X):
    """Every answer that SWI-Prolog gives for each row: text, booleans or numbers."""

    def term(value):
        if pd.isna(value):
            return "_"
        if isinstance(value, bool | np.bool_):
            return str(value).lower()
        if isinstance(value, str):
            return "'" + "".join(f"\\x{ord(c):x}\\" for c in value) + "'"
        return f"{value:.17e}" if isinstance(value, float) else str(value)

    def answer(word):
        return "".join(chr(int(code)) for code in word[1:-1].split(",") if code) if word[0] == "[" else float(word)

    Path("rules.pl").write_text(rules.to_prolog(), encoding="utf-8")
    facts = "".join(f"row([{', '.join(map(term, row))}]).\n" for row in X.astype(object).itertuples(index=False))
    main = """
        show(O) :- (number(O) -> write(O) ; atom_codes(O, Codes), write(Codes)), write(' ').
        main :- forall(row(Row), (append(Row, [O], Args), G =.. [target|Args], forall(G, show(O)), nl)).
    """
    Path("rows.pl").write_text(facts + main)
    done = subprocess.run(
        [need("swipl"), "-q", "-g", "main", "-t", "halt", "rules.pl", "rows.pl"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return [list(map(answer, line.split())) for line in done.stdout.split("\n")[:-1]]


def assert_prolog_agrees(rules, X):
    expected = [
        [] if o is None else [str(o).lower() if isinstance(o, bool) else o if isinstance(o, str) else pytest.approx(o)]
        for o in rules.predict(X).tolist()
    ]
    assert ask_prolog(rules, X) == expected


# Random rule lists over a world small enough to list every row of it.
LEVELS = ("a", "it's", "None")
COLUMNS = (Column("x", "numeric", missing=True), Column("Età", "numeric"), Column("kind of", "nominal", LEVELS, True))
WORLD = pd.MultiIndex.from_product(
    [[*np.arange(-0.5, 3, 0.5), np.nan], np.arange(-0.5, 3, 0.5), [*LEVELS, None]], names=[c.name for c in COLUMNS]
).to_frame(index=False)


@st.composite
def _tests(draw):
    missing, column = draw(st.booleans()), draw(st.sampled_from(COLUMNS))
    if column.kind == "nominal":
        values = draw(st.lists(st.sampled_from(LEVELS), unique=True))
        return Members(column.name, tuple(values), draw(st.booleans()), missing)
    interval = Interval(column.name)
    for operator in draw(st.lists(st.sampled_from(["<", "<=", ">", ">="]), max_size=2)):
        interval &= Interval.comparing(column.name, operator, draw(st.integers(0, 2)))
    return Interval(column.name, interval.low, interval.high, missing)


@st.composite
def rule_lists(draw, total=None):
    votes = st.builds(AtLeast, st.integers(1, 2), st.tuples(_tests(), _tests(), _tests()))
    outcomes = st.sampled_from(["yes", "no", "<=50K"])
    conditions = st.lists(st.one_of(_tests(), _tests(), _tests(), votes), min_size=1, max_size=3).map(tuple)
    rules = draw(st.lists(st.builds(Rule, conditions, outcomes), min_size=1, max_size=6))
    if total or (total is None and draw(st.booleans())):
        rules.append(Rule((), draw(outcomes)))
    return RuleList(tuple(rules), COLUMNS)
