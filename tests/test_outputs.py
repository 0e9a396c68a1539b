"""A command replaces only what rulelens wrote."""

from pathlib import Path

import pytest
from support import biased_hiring, invoke

from rulelens import outputs
from rulelens.outputs import Outputs

AUDIT = ["audit", "t.csv", "--protected", "sex", "--decision", "approved", "--favorable", "yes", "--out", "out"]
SWEEP = ["run", "-m", "seed=0,1", "n_jobs=1", "output_dir=out"]


@pytest.fixture(autouse=True)
def _table():
    biased_hiring().to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("args", "name"),
    [
        (["reproduce", "--seeds", 1, "--out", "out"], "README.md"),
        (["study", "mitigation", "--seeds", 1, "--out", "out"], "mitigation/README.md"),
        (AUDIT, "rules.pl"),
        (AUDIT, "heatmap.png"),
        (SWEEP, "runs.csv"),
        (SWEEP, "compare/README.md"),
    ],
)
def test_a_users_file_stops_the_command_before_any_work(capsys, args, name):
    file = Path("out", name)
    file.parent.mkdir(parents=True)
    file.write_text("![mine.png](mine.png)")
    status, _, error = invoke(capsys, *args)
    assert (status, name in error, file.read_text()) == (2, True, "![mine.png](mine.png)")
    assert [path for path in Path("out").rglob("[!.]*") if path.is_file()] == [file]


def test_an_audit_replaces_its_own_files_but_not_an_edited_one(capsys):
    assert [invoke(capsys, *AUDIT, *more)[0] for more in ([], ["--ignore", "income"])] == [0, 0]
    edited = Path("out/rules.pl").read_text() + "% checked by legal\n"
    Path("out/rules.pl").write_text(edited)
    assert invoke(capsys, *AUDIT)[0] == 2
    assert invoke(capsys, *AUDIT, "--rules", "out/rules.pl")[0] == 0
    assert Path("out/rules.pl").read_text() == edited


def test_a_write_that_was_cut_short_can_be_done_again(monkeypatch):
    folder, write_whole = Outputs(Path("out"), {"a": "mark"}), outputs.write_whole
    folder.write({"a": b"1", "b": b"1", "old": b"1"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(outputs, "write_whole", lambda path, data: 1 / 0 if path.name == "b" else write_whole(path, data))
        folder.write({"a": b"2", "b": b"2"})
    Path("out/mine").touch()
    folder.write({"a": b"3", "b": b"3"}, obsolete=["old", "mine"])
    assert {file.name: file.read_text() for file in Path("out").glob("[!.]*")} == {"a": "3", "b": "3", "mine": ""}
