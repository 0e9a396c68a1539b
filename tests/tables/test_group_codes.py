"""Values that differ in a file are different groups, and numeric codes are never banded as an amount."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from support import audited, invoke, selected

from rulelens import RuleList, alternatives, audit, read_table
from rulelens.data import Dataset, load_file
from rulelens.errors import InputError
from rulelens.mitigation import Reweighing
from rulelens.tables.code_detection import infer_edges
from rulelens.tables.groups import Grouping

FILE_NAMES = ["t.csv", "t.tsv", "t.csv.gz", "t.parquet", "t.xlsx", "t.ods"]
AUDIT_OPTIONS = ["--protected", "g", "--decision", "hired", "--favorable", "yes"]


def write_table(table, file_name):
    if file_name.endswith((".xlsx", ".ods")):
        table.to_excel(file_name, index=False)
    elif file_name.endswith(".parquet"):
        table.to_parquet(file_name)
    else:
        content = table.to_csv(index=False, sep="\t" if file_name.endswith(".tsv") else ",").encode()
        Path(file_name).write_bytes(gzip.compress(content) if file_name.endswith(".gz") else content)


def make_table(selected_counts, column="g"):
    """Make 100 rows for each code, of which `selected_counts[code]` are hired."""
    rows = [(code, "yes" if index < count else "no") for code, count in selected_counts.items() for index in range(100)]
    return pd.DataFrame(rows, columns=[column, "hired"])


@pytest.mark.parametrize("file_name", FILE_NAMES)
@settings(max_examples=25)
@given(st.lists(st.from_regex(r"0?[0-2](\.[01]{1,2})?|[12]E[01]|10", fullmatch=True), min_size=2, unique=True))
def test_distinct_cells_are_distinct_groups(file_name, codes):
    table = pd.DataFrame({"code": codes * 2, "hired": "yes"})
    write_table(table, file_name)
    groups = Grouping.of(read_table(file_name)["code"], edges=())
    assert pd.factorize(groups.codes)[0].tolist() == pd.factorize(table["code"])[0].tolist()


@pytest.mark.parametrize("file_name", FILE_NAMES)
@pytest.mark.parametrize("codes", [("1.1", "1.10", "2.1"), ("1", "01", "2")])
def test_audit_keeps_codes_that_are_equal_as_numbers(capsys, file_name, codes):
    selected_counts = dict(zip(codes, (71, 33, 52), strict=True))
    write_table(make_table(selected_counts), file_name)
    status, report = audited(capsys, file_name, *AUDIT_OPTIONS)
    assert (status, selected(report)) == (3, selected_counts)


def test_read_table_keeps_few_codes_under_header_of_amount():
    write_table(make_table({"1.1": 71, "1.10": 33}, "pay_grade"), "t.csv")
    assert read_table("t.csv")["pay_grade"].nunique() == 2


def test_audit_keeps_many_hierarchical_codes(capsys):
    selected_counts = {f"{major}.{minor}": 50 for major in (1, 2, 3) for minor in range(1, 11)} | {"2.10": 10}
    write_table(make_table(selected_counts), "t.csv")
    status, report = audited(capsys, "t.csv", *AUDIT_OPTIONS, "--reference", "g=1.10")
    assert (status, selected(report), report["attributes"][0]["reference"]) == (3, selected_counts, ["1.10"])


def test_model_fitted_on_numbers_still_gets_numbers(capsys):
    import skops.io

    table = make_table({"1.1": 71, "1.10": 33, "2.1": 52}).assign(income=np.tile(np.arange(100), 3))
    write_table(table.drop(columns="hired"), "t.csv")
    skops.io.dump(LogisticRegression().fit(pd.read_csv("t.csv"), table["hired"]), "model.skops")
    _, report = audited(capsys, "t.csv", "--protected", "g", "--model", "model.skops", "--favorable", "yes")
    assert list(selected(report)) == ["1.1", "1.10", "2.1"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("rate", [*map(str, list(range(1, 16)) * 10), "1.0"]),
        ("x", ["$5", "5", "6"]),
        ("x", ["1,200", "1200", "0.5"]),
        ("x", [*(str(index / 4) for index in range(99)), "1.50"]),
    ],
)
def test_amount_with_two_spellings_stays_numeric(header, cells):
    write_table(pd.DataFrame({header: cells, "hired": "yes"}), "t.csv")
    assert read_table("t.csv")[header].dtype.kind in "if"


def test_decisions_and_weights_with_two_spellings_stay_numeric(capsys):
    table = pd.DataFrame({"g": list("AB") * 40, "d": ["1", "0", "1.0", "0.0"] * 20, "w": ["1.5", "1.50"] * 40})
    write_table(table, "t.csv")
    _, report = audited(capsys, "t.csv", "--protected", "g", "--decision", "d", "--favorable", "1", "--weight", "w")
    assert selected(report) == {"A": 40, "B": 0}


def test_categorical_keeps_decision_codes_distinct(capsys):
    write_table(pd.DataFrame({"g": list("AB") * 40, "d": ["1", "01"] * 40}), "t.csv")
    options = ["--protected", "g", "--decision", "d", "--favorable", "1", "--categorical", "d"]
    assert selected(audited(capsys, "t.csv", *options)[1]) == {"A": 40, "B": 0}


def test_load_file_keeps_codes_and_rejects_ambiguous_group_name():
    write_table(make_table({"1.1": 71, "1.10": 33, "2.1": 52}), "t.csv")
    data = load_file("t.csv", "hired", "g", favorable="yes")
    assert (data.unprivileged, data.privileged) == ("1.10", "1.1")
    with pytest.raises(InputError, match=r"'1\.1', '1\.10'"):
        load_file("t.csv", "hired", "g", favorable="yes", unprivileged=1.10)


@pytest.mark.parametrize("header", ["ethnicity", "Herkunft"])
@pytest.mark.parametrize("seed", range(3))
def test_numeric_codes_give_same_verdict_as_text_codes(header, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(1, 19, 5_000)
    decisions = rng.random(5_000) < np.where(codes == 14, 0.27, 0.5)

    def find_flagged_groups(values):
        result = audit(pd.DataFrame({header: values}), decisions=decisions, protected=header, favorable=True)
        return [group.name for group in result.attributes[0].groups if group.flagged]

    flagged = find_flagged_groups(codes)
    assert "14" in flagged
    assert flagged == [name[1:] for name in find_flagged_groups([f"E{code}" for code in codes])]


def draw_column(header, values):
    return pd.Series(np.random.default_rng(0).choice(list(values), 3_000), name=header)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("age", range(1, 19)),
        ("Alter", range(18, 71)),
        ("years_of_service", range(41)),
        ("Geburtsjahr", range(1950, 2006)),
        ("x", np.arange(20, 45) / 10),
        ("x", range(1_000)),
    ],
)
def test_infer_edges_bands_amount(header, values):
    assert len(infer_edges(draw_column(header, values))) == 3


@pytest.mark.parametrize(
    ("header", "values"),
    [("x", range(1, 19)), ("nationality", range(18, 71)), ("x", [*map(str, range(1, 19)), "Other"])],
)
def test_infer_edges_keeps_codes(header, values):
    assert infer_edges(draw_column(header, values)) == ()


@pytest.mark.parametrize(
    "values",
    [
        range(101, 119),
        range(1, 41),
        range(201, 231),
        range(1000, 1150),
        range(10, 310, 10),
        [100 * major + minor for major in range(2, 8) for minor in range(1, 6)],
        [major + minor / 10 for major in range(2, 6) for minor in range(1, 10)],
    ],
)
def test_infer_edges_rejects_ambiguous_column(values):
    with pytest.raises(InputError, match=r"'x'.*--categorical x.*--bands x=\d"):
        infer_edges(draw_column("x", values))


@pytest.fixture
def coded_table():
    return make_table(dict.fromkeys(range(101, 119), 50) | {114: 20})


def test_cli_resolves_ambiguous_column_by_option(capsys, coded_table):
    write_table(coded_table, "t.csv")
    assert audited(capsys, "t.csv", *AUDIT_OPTIONS)[0] == 2
    status, report = audited(capsys, "t.csv", *AUDIT_OPTIONS, "--categorical", "G")
    assert (status, len(selected(report)), selected(report)["114"]) == (3, 18, 20)
    assert len(selected(audited(capsys, "t.csv", *AUDIT_OPTIONS, "--bands", "g=109")[1])) == 2
    status, message = audited(capsys, "t.csv", *AUDIT_OPTIONS, "--bands", "g=109", "--categorical", "g")
    assert (status, "both" in message) == (2, True)


@pytest.mark.parametrize("dtype", ["int64", "float32", "Int64"])
def test_categorical_feature_is_listed_in_rules_and_keeps_dtype_for_model(dtype):
    X = pd.DataFrame({"sex": ["F", "M"] * 500, "dept": np.repeat(np.arange(1000, 1020), 50)}).astype({"dept": dtype})
    dtypes = set()

    def predict(rows):
        dtypes.add(str(rows["dept"].dtype))
        return rows["dept"].isin([1003, 1011]).to_numpy(dtype=bool)

    result = audit(X, model=predict, protected="sex", favorable=True, categorical="dept")
    assert (result.rules[0].premise, result.fidelity, dtypes) == ("dept in {1003, 1011}", 1, {dtype})


def test_imported_threshold_applies_to_inferred_codes():
    X = pd.DataFrame({"ethnicity": np.repeat(np.arange(1, 19), 40)})
    rules = RuleList.from_prolog("t(Ethnicity, no) :- Ethnicity > 17.5. t(_, yes).")
    groups = audit(X, rules=rules, protected="ethnicity", favorable="yes").attributes[0].groups
    assert [group.selected for group in groups] == [40] * 17 + [0]


def test_dataset_and_mitigation_group_by_code():
    table = make_table(dict.fromkeys(range(1, 19), 50) | {14: 20})
    X, y = table[["g"]], table["hired"]
    data = Dataset.of(X, y, "g", favorable="yes")
    assert (data.unprivileged, len(data.take(X["g"].to_numpy() > 2).groups.labels)) == (14, 16)
    assert Reweighing(LogisticRegression(), protected="g", favorable="yes").fit(X, y).bands_ == ()


def test_alternatives_accept_categorical(coded_table):
    X = coded_table[["g"]].assign(noise=np.random.default_rng(0).normal(size=len(coded_table)))
    options = {"protected": "g", "favorable": "yes", "methods": ["drop"], "progress": False}
    with pytest.raises(InputError, match="--categorical"):
        alternatives(LogisticRegression(), X, coded_table["hired"], **options)
    result = alternatives(LogisticRegression(), X, coded_table["hired"], categorical="g", **options)
    assert not any("banded" in note for note in result.notes)


@pytest.mark.parametrize("override", ["+dataset.categorical=[g]", "dataset.bands=[]"])
def test_sweep_resolves_ambiguous_column_by_override(capsys, coded_table, override):
    write_table(coded_table.assign(noise=np.arange(len(coded_table)) % 7), "t.csv")
    overrides = ["dataset=file", "dataset.path=t.csv", "dataset.label=hired", "dataset.protected=g"]
    arguments = ["run", *overrides, "dataset.favorable=yes", "n_jobs=1"]
    assert invoke(capsys, *arguments)[0] == 2
    status, output, _ = invoke(capsys, *arguments, override)
    assert (status, "g: 114 against" in output) == (0, True)
