"""What rulelens uses of other libraries without their promise to keep it. Each is there for want of a public way.

skops's node classes and MLflow's tables are pinned by the tests that load model files and move a project.
The saved view in MLflow's UI is pinned by the test that opens it in a browser.
"""

import re
from pathlib import Path

import click
import pytest
from hydra.core.config_store import ConfigStore
from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils import autologging_utils
from PIL import Image
from sklearn.ensemble import RandomForestClassifier


def test_scikit_learn_checks_parameters_without_fitting():
    assert "max_depth" in RandomForestClassifier._parameter_constraints
    with pytest.raises(ValueError, match="max_depth"):
        RandomForestClassifier(max_depth=-1)._validate_params()


def test_mlflow_uploads_and_deletes_artifacts_by_their_address():
    Path("made").mkdir()
    Path("made/a.png").write_text("a")
    repository = get_artifact_repository(Path("kept").resolve().as_uri(), "sqlite:///unused.db")
    repository.log_artifacts("made")
    assert Path("kept/a.png").exists()
    repository.delete_artifacts("a.png")
    assert not Path("kept/a.png").exists()


def test_mlflow_marks_an_image_for_the_grid_by_its_name_and_a_tag(monkeypatch):
    saved, tags = [], {}
    monkeypatch.setattr(MlflowClient, "__init__", lambda client: None)  # A real store takes seconds to make.
    monkeypatch.setattr(
        MlflowClient, "log_artifact", lambda _, run, file, folder: saved.append(Path(folder, Path(file).name))
    )
    monkeypatch.setattr(MlflowClient, "set_tag", lambda _, run, key, value, *more: tags.update({key: str(value)}))
    MlflowClient().log_image("run", Image.new("RGB", (4, 4)), key="heatmap", timestamp=5, synchronous=True)
    assert [re.sub(r"[0-9a-f-]{36}", "ID", str(file)) for file in saved] == [
        "images/heatmap+step+0+timestamp+5+ID.png",
        "images/heatmap+step+0+timestamp+5+ID+compressed.webp",
    ]
    assert tags == {"mlflow.loggedImages": "True"}


def test_mlflow_exposes_whether_autologging_is_disabled():
    with autologging_utils.disable_autologging():
        assert autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED
    assert not autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED


def test_hydra_forgets_a_stored_group():
    store = ConfigStore.instance()
    store.store("choice", {}, group="passing")
    store.repo.pop("passing")
    assert "passing" not in store.list("")


def test_clicks_parser_lists_each_use_of_an_option():
    option = click.Option(["--seed"])
    command = click.Command("any", params=[option])
    assert command.make_parser(click.Context(command)).parse_args(["--seed=1", "--seed=2"])[2] == [option, option]
