"""MLflow's active runs are the rows of runs.csv, whatever happens to the folder."""

import errno
import importlib
import json
import random
import shlex
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from mlflow import MlflowClient
from mlflow.cli import gc
from mlflow.entities import ViewType
from support import ROOT, assert_mirrored, invoke, store, tracked

from rulelens.sweep.store import journal, links
from rulelens.sweep.store.folder import Folder
from rulelens.sweep.store.tracking import Tracker

QUICK = ["n_jobs=1", "compare=false", "queries=100", "skip=[like_for_like,subgroups]"]
TREE = "from sklearn.tree import DecisionTreeClassifier\nclass Tree(DecisionTreeClassifier): pass\n"


class Killed(BaseException):
    pass


@pytest.fixture
def sweep(capsys, monkeypatch):
    """A project with a black box of its own, in a folder that can be moved."""
    Path("project/mine/blackbox").mkdir(parents=True)
    monkeypatch.chdir("project")
    Path("mine/own_tree.py").write_text(TREE)
    Path("mine/blackbox/tree.yaml").write_text("_target_: own_tree.Tree\nmax_depth: 3")

    def run(*args):
        sys.modules.pop("own_tree", None)  # as in a new process
        importlib.invalidate_caches()
        status, output, error = invoke(capsys, "run", "-m", "-cd", "mine", "blackbox=tree", *QUICK, *args)
        assert status == 0, error
        return output

    return run


def move_project(monkeypatch):
    old = Path.cwd()
    monkeypatch.chdir(old.rename(old.with_name(f"{old.name} 2")))
    return old


@pytest.mark.parametrize("seed", range(2))
def test_after_any_sequence_of_sweeps_edits_moves_and_kills(sweep, monkeypatch, seed):
    rng, folders = random.Random(seed), ["a/results", "b/results"]

    def some_sweep(folder):
        seeds = ",".join(map(str, rng.sample(range(3), 2)))
        sweep(
            f"seed={seeds}",
            f"report={rng.random() < 0.3}",
            f"extractor.depth={rng.randint(1, 2)}",
            f"output_dir={folder}",
        )

    def kill(folder):
        def die(*args, **options):
            raise Killed

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(MlflowClient, rng.choice(["create_run", "log_batch", "set_terminated"]), die)
            sweep(f"seed={rng.randint(10, 999)},0", f"output_dir={folder}")

    def relocate(folder, how):
        folders.append(f"{folder}{len(folders)}")
        how(folder, folders[-1])

    steps = [
        some_sweep,
        kill,
        lambda _: Path("mine/own_tree.py").write_text(f"{TREE}# edit {rng.randint(0, 2)}"),
        lambda _: move_project(monkeypatch),
        lambda folder: relocate(folder, shutil.move),
        lambda folder: relocate(folder, shutil.copytree),
        lambda folder: shutil.rmtree(rng.choice(sorted(Path(folder, "runs").iterdir()))),
        shutil.rmtree,
    ]
    for step in rng.sample(steps, len(steps)):
        folder = rng.choice(folders)
        some_sweep(folder)
        assert_mirrored(folder)
        step(folder)
    for folder in folders:
        some_sweep(folder)
    for folder in folders:
        assert_mirrored(folder)


def test_an_outdated_run_is_kept_out_of_view_and_the_command_says_why(sweep):
    sweep()
    assert "Making 1 run again: `report`" in sweep("report=true")
    Path("mine/own_tree.py").write_text(TREE + "# edited")
    assert "the code has changed" in sweep()
    Path("mine/own_tree.py").write_text(TREE)
    sweep()
    first = pd.read_csv("outputs/default/runs.csv")["id"].item()
    sweep("seed=1")
    assert first in list(pd.read_csv("outputs/default/runs.csv")["id"])
    assert_mirrored("outputs/default")
    assert len(store().search_runs([tracked()[0].info.experiment_id], run_view_type=ViewType.ALL)) == 4


def test_two_folders_of_one_name_have_a_leaderboard_each(sweep, capsys):
    for parent in "ab":
        sweep("seed=0,1", f"output_dir={parent}/results")
        assert invoke(capsys, "compare", f"{parent}/results")[0] == 0
    assert [len(tracked(name)) for name in ("results", "b/results", "rulelens comparisons")] == [2, 2, 2]


def test_a_moved_project_keeps_its_artifacts(sweep, monkeypatch):
    sweep()
    old = move_project(monkeypatch)
    assert "1 were already done" in sweep("seed=0,1")
    assert_mirrored("outputs/default")
    assert not old.exists()


def test_a_folder_that_was_renamed_to_make_way_keeps_its_runs(sweep):
    sweep()
    Path("outputs/default").rename("outputs/baseline")
    sweep("seed=1,2")
    assert [len(tracked(name)) for name in ("baseline", "default")] == [1, 2]


@pytest.mark.parametrize("damage", ["artifacts", "{}", "[]", '{"format": 1}'])
def test_a_damaged_run_is_made_again(sweep, damage):
    sweep("seed=0,1")
    run = min(Path("outputs/default/runs").iterdir())
    shutil.rmtree(run / damage) if damage == "artifacts" else (run / "result.json").write_text(damage)
    assert "(1 were already done)" in sweep("seed=0,1")
    assert (run / "artifacts/rules.pl").exists()
    assert_mirrored("outputs/default")


def test_the_repeat_command_changes_no_other_sweep(sweep, capsys):
    sweep()
    sweep("seed=1", "output_dir=other")
    before = Path("outputs/default/runs.csv").read_text()
    (run,) = tracked("other")
    assert invoke(capsys, *shlex.split(run.data.tags["rulelens.command"])[1:])[0] == 0
    assert (Path("outputs/default/runs.csv").read_text(), len(tracked())) == (before, 1)


def test_runs_of_several_commands_have_different_names(sweep):
    for depth in (1, 4):
        sweep("seed=0,1", f"extractor.depth={depth}")
    Path("mine/blackbox/tree.yaml").write_text("_target_: own_tree.Tree\nmax_depth: 1")
    sweep("seed=0", "extractor.depth=4")
    assert {run.info.run_name.removeprefix("loan tree cart queries=100 seed=") for run in tracked()} == {
        "0 depth=1",
        "1 depth=1",
        "1 depth=4",
        "0 depth=4 max_depth=3",
        "0 depth=4 max_depth=1",
    }


def test_a_long_leaderboard_says_what_is_left_out_and_compare_updates_it(sweep, capsys):
    sweep("extractor.max_rules=range(2,92)")
    assert invoke(capsys, "compare", "outputs/default")[0] == 0
    *rows, _, last = tracked("rulelens comparisons")[0].data.tags["mlflow.note.content"].splitlines()
    assert rows[-1].endswith(" |")
    assert last.startswith(f"{90 - len(rows) + 4} more rows")


def test_an_outdated_run_does_not_return_when_its_successor_is_deleted(sweep, capsys):
    sweep("seed=0,1")
    sweep("seed=1", "report=true")
    shutil.rmtree(next(Path("outputs/default/runs").glob("*/artifacts/report.html")).parents[1])
    assert invoke(capsys, "compare", "outputs/default")[0] == 0
    assert [run.data.params["seed"] for run in tracked()] == ["0"]


def test_compare_gives_an_archived_folder_its_runs_back(sweep, capsys):
    sweep()
    Path("archive").mkdir()
    Path("outputs/default").rename("archive/default")
    sweep("seed=1")
    assert invoke(capsys, "compare", "archive/default")[0] == 0
    assert_mirrored("archive/default")
    assert_mirrored("outputs/default")


def test_someone_elses_experiment_is_left_alone(sweep):
    sweep("output_dir=first")
    store().create_run(store().create_experiment("results"))
    sweep("output_dir=outputs/results")
    assert [len(tracked(name)) for name in ("results", "outputs/results")] == [1, 1]


def test_the_users_notes_are_never_lost(sweep, capsys):
    sweep()
    (artifacts,) = Path("outputs/default/runs").glob("*/artifacts")
    (artifacts / "heatmap.png").rename(artifacts / "figure.png")
    assert "files are missing" in sweep()
    assert (artifacts / "figure.png").exists()
    pd.read_csv("outputs/default/runs.csv").assign(notes="good").to_csv("outputs/default/runs.csv", index=False)
    assert invoke(capsys, "compare", "outputs/default")[0] == 2


def artifacts(run, folder=None):
    return {file.path for file in store().list_artifacts(run.info.run_id, folder)}


def test_the_links_join_the_users_description_once(sweep, capsys):
    def description():
        return store().get_experiment(experiment).tags["mlflow.note.content"]

    sweep()
    experiment = tracked()[0].info.experiment_id
    assert "Comparison" not in description()
    store().set_experiment_tag(experiment, "mlflow.note.content", f"Before. {description()} After.")
    assert invoke(capsys, "compare", "outputs/default")[0] == 0
    sweep("seed=1")
    assert description().startswith("Before. [Runs](")
    assert description().endswith(") After.")
    assert description().count(tracked("rulelens comparisons")[0].info.run_id) == 1
    assert description().count("[Runs]") == 1


def test_a_comparison_loses_its_stale_files_and_keeps_the_users(sweep):
    sweep()
    files = [Path(name) for name in ("README.md", "a.png", "a.svg", "a.pdf", "a.tex", "a.csv")]
    for file in files:
        file.write_text("text")
    with Tracker(Folder(Path("outputs/default").resolve())) as tracker:
        tracker.record_comparison("summary", files)
        (run,) = tracked("rulelens comparisons")
        store().log_text(run.info.run_id, "text", "mine.csv")
        tracker.record_comparison("summary", files[:1])
    assert artifacts(run) == {"README.md", "runs.csv", "mine.csv"}


def test_an_earlier_releases_runs_get_previews_and_hide_no_schema(capsys):
    with tarfile.open(ROOT / "tests/stored/format1/project.tar.xz") as archive:
        archive.extractall(filter="data")
    with closing(sqlite3.connect("outputs/mlflow.db")) as database:
        database.executescript(Path("outputs/mlflow.sql").read_text().replace("{PROJECT}", str(Path.cwd())))
    assert invoke(capsys, "run", "seed=9", "output_dir=outputs/first")[0] == 0
    new, *old = tracked("first")
    assert old
    for run in (new, *old):
        assert "rules.pl.txt" in artifacts(run)
        assert len(artifacts(run, "images")) == 2
        assert run.data.tags["mlflow.loggedImages"] == "True"
    dataset = new.inputs.dataset_inputs[0].dataset
    assert json.loads(dataset.profile)["rows"] == 480
    assert {"name": "LoanAmount", "type": "float64"} in json.loads(dataset.schema)["mlflow_colspec"]


def test_an_artifact_is_stored_once_and_outlives_either_of_its_names(sweep):
    sweep("seed=0,1")
    runs = tracked()
    kept, collected = (Path(run.info.artifact_uri.removeprefix("file://")) for run in runs)
    deleted, intact = (Path("outputs/default/runs", run.data.tags["rulelens.id"], "artifacts") for run in runs)
    assert all(file.samefile(kept / file.name) for file in deleted.iterdir())
    rules = [(folder / "rules.pl").read_text() for folder in (deleted, intact)]
    shutil.rmtree(deleted)
    store().delete_run(runs[1].info.run_id)
    uri = store().tracking_uri
    assert CliRunner().invoke(gc, ["--backend-store-uri", uri], env={"MLFLOW_TRACKING_URI": uri}).exit_code == 0
    assert not (collected / "rules.pl").exists()
    assert [(folder / "rules.pl").read_text() for folder in (kept, intact)] == rules


def test_artifacts_are_copied_to_a_disk_without_links(sweep, monkeypatch):
    def refuse(*args):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    sweep()
    assert_mirrored("outputs/default")


@pytest.mark.parametrize(("disk", "mode"), [("ext4", "wal"), ("nfs4", "delete")])
def test_the_write_ahead_log_is_for_local_disks_and_only_while_a_sweep_runs(sweep, monkeypatch, disk, mode):
    def journal_mode():
        with closing(sqlite3.connect("outputs/mlflow.db")) as database:
            return database.execute("pragma journal_mode").fetchone()[0]

    Path("mounts").write_text(f"root / ext4 rw 0 0\nhome {Path.cwd()} {disk} rw 0 0\n")
    monkeypatch.setattr(journal, "_MOUNTS", Path("mounts"))
    seen, close = set(), MlflowClient.set_terminated
    monkeypatch.setattr(MlflowClient, "set_terminated", lambda *args: seen.add(journal_mode()) or close(*args))
    sweep()
    assert (seen, journal_mode(), list(Path("outputs").glob("mlflow.db-*"))) == ({mode}, "delete", [])


def test_a_damaged_heatmap_does_not_stop_the_mirror(sweep):
    sweep()
    next(Path("outputs/default/runs").glob("*/artifacts/heatmap.png")).write_text("not a picture")
    shutil.rmtree("outputs/mlartifacts")
    sweep()
    assert_mirrored("outputs/default")


def test_the_description_has_short_lines_and_a_command_that_can_be_pasted(sweep):
    sweep("perturbation.rate=0.56", "extractor.depth=6")
    tags = tracked()[0].data.tags
    description = tags["mlflow.note.content"]
    # One word, such as the path of a folder, cannot be broken.
    assert max(len(line) for line in description.splitlines() if len(line.rstrip("\\").split()) > 1) < 90
    command = description[description.index("rulelens run") :]
    assert shlex.split(command.replace("\\\n", "")) == shlex.split(tags["rulelens.command"])


@pytest.mark.parametrize("secret", ["alice:s3cr3t@127.0.0.1:9/ml/", "127.0.0.1:9/ml?token=s3cr3t"])
def test_a_servers_link_has_no_credentials(monkeypatch, secret):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"https://{secret}")
    assert links.directions("7").startswith("In MLflow: https://127.0.0.1:9/ml/#/experiments/7/runs?")


def test_the_ui_of_another_project_is_not_linked_to(monkeypatch, tmp_path_factory):
    with links.announced(5123):
        assert "In MLflow: http://127.0.0.1:5123/" in links.directions("1")
        monkeypatch.chdir(tmp_path_factory.mktemp("other"))
        assert "`rulelens ui`: http://127.0.0.1:5000/" in links.directions("1")
