import gzip
import hashlib

import numpy as np
import pandas as pd
import pytest
import yaml
from support import ROOT

from rulelens import load_dataset
from rulelens.data import load_file, perturbations
from rulelens.errors import InputError


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("loan", (480, 11)),
        ("adult", (32561, 14)),
        ("compas", (7214, 8)),
        ("german", (1000, 20)),
        ("diabetes", (442, 10)),
    ],
)
def test_built_in_data_sets(name, shape):
    data = load_dataset(name)
    assert data.X.shape == shape
    assert data.groups.sizes[[data.groups.find(data.unprivileged), data.groups.find(data.privileged)]].min() > 80


@pytest.mark.parametrize("file", sorted(ROOT.glob("src/rulelens/data/built_in/*.gz")), ids=lambda file: file.name)
def test_documented_checksums_are_true(file):
    assert hashlib.sha256(gzip.decompress(file.read_bytes())).hexdigest()[:12] in (ROOT / "docs/data.md").read_text()


def test_another_protected_column_compares_its_worst_and_best_sizeable_groups():
    data = load_dataset("adult", protected="race")
    assert (data.unprivileged, data.privileged) == ("Black", "Asian-Pac-Islander")


@pytest.mark.parametrize(
    ("rate", "women", "di"), [(0, 54, 0.890), (0.28, 39, 0.643), (0.56, 24, 0.396), (0.83, 9, 0.148)]
)
def test_flipping_gives_table_2(rate, women, di):
    data = perturbations.flip(load_dataset("loan"), seed=5, rate=rate)
    counts = pd.crosstab(data.X["Gender"], data.y)
    assert counts["Y"].to_dict() == {"Female": women, "Male": 278}
    assert round((women / 86) / (278 / 394), 3) == di


def test_a_seeds_flips_are_nested_and_leave_the_original_alone():
    data = load_dataset("loan")
    few, many, other = (perturbations.flip(data, *args).y != data.y for args in [(1, 0.28), (1, 0.56), (2, 0.28)])
    assert many[few].all()
    assert not few.equals(other)
    assert data.y.equals(load_dataset("loan").y)


def test_subgroup_flips_only_inside_it():
    data = load_dataset("adult")
    changed = perturbations.subgroup(data, 0, 1, {"workclass": "private", "age": {"above": 35}}).y != data.y
    assert changed.equals(data.X.eval("sex == 'Female' and workclass == 'Private' and age > 35") & (data.y == ">50K"))


def test_proxy_hides_the_attribute_and_follows_it():
    data = perturbations.proxy(load_dataset("adult"), 0, 0.5, strength=0.8)
    assert "sex" not in data.inputs
    assert np.mean((data.X[data.truth.proxy] == "south") == (data.X["sex"] == "Female")) == pytest.approx(0.9, abs=0.01)


def test_shuffle_keeps_the_group_sizes_only():
    data = load_dataset("adult")
    shuffled = perturbations.shuffle(data, 0)
    assert shuffled.X["sex"].value_counts().equals(data.X["sex"].value_counts())
    assert np.ptp((shuffled.y == ">50K").groupby(shuffled.X["sex"]).mean()) < 0.02


def test_a_users_file_becomes_a_data_set():
    loan = load_dataset("loan")
    loan.X.assign(Loan_ID=[f"L{i}" for i in range(480)], status=loan.y).to_csv("mine.csv", index=False, sep=";")
    data = load_file("mine.csv", "Status", "gender", "y")
    assert (data.unprivileged, data.privileged, data.favorable) == ("Female", "Male", "Y")
    pd.testing.assert_frame_equal(data.X, loan.X)
    with pytest.raises(InputError, match="state the favourable value"):
        load_file("mine.csv", "status", "Gender")


def test_a_bare_yes_or_no_in_yaml_means_that_word():
    table = pd.DataFrame({"veteran": ["Yes", "No"] * 30, "owner": ["yes", "no", "no"] * 20, "hired": "yes"})
    table.assign(hired=["no", *table["hired"][1:]]).to_csv("t.csv", index=False)
    data = load_file("t.csv", **yaml.safe_load("{label: hired, protected: veteran, favorable: yes, unprivileged: No}"))
    assert (data.favorable, data.unprivileged, data.privileged) == ("yes", "No", "Yes")
    flipped = perturbations.subgroup(data, 0, rate=1, where=yaml.safe_load("{owner: yes}"))
    assert flipped.X[flipped.y != data.y].drop_duplicates().to_dict("records") == [{"veteran": "No", "owner": "yes"}]


def test_a_file_says_which_columns_it_leaves_out():
    pd.DataFrame({"loan_id": range(60), "sex": ["F", "M"] * 30, "y": [0, 0, 1] * 20}).to_csv("t.csv", index=False)
    (note,) = load_file("t.csv", label="y", protected="sex", favorable=1).notes
    assert note.endswith(": loan_id.")
