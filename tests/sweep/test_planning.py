import shlex
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf
from support import ROOT, assert_each_once, invoke

from rulelens.errors import InputError
from rulelens.sweep.driver import Sweep
from rulelens.sweep.planning.catalogue import EXPERIMENTS
from rulelens.sweep.planning.plan import make_plan
from rulelens.sweep.runs import NEUTRAL


def runs(line, **options):
    return Sweep.of(make_plan(shlex.split(line), **options)).plan.runs


def test_a_parameter_applies_only_where_it_exists():
    planned = runs("extractor=cart,gridex,creepy extractor.splits=2,3 extractor.components=2,3")
    assert Counter(run.choices["extractor"] for run in planned) == {"cart": 1, "gridex": 2, "creepy": 2}
    assert len({run.name for run in planned}) == 5
    assert len({run.blackbox_key for run in planned}) == 1


OVERRIDES = [
    ["dataset=adult", "dataset=german"],
    ["dataset.subgroup={}", "+dataset.subgroup={age:{up_to:70}}", "dataset.columns=[a,'b c']"],
    ["perturbation=subgroup", "perturbation=proxy"],
    ["perturbation.rate=0.5", "perturbation.rate=1", "perturbation.rate=${test_size}"],
    ["blackbox=mine", "blackbox=random_forest", "blackbox=reaching"],
    ["blackbox.max_depth=null", "~blackbox.max_depth", "blackbox.max_depth=${seed}"],
    ["+blackbox.class_weight={0:1,1:5}", "+blackbox.class_weight.Y=2", "++blackbox.max_features=1"],
    ["extractor=gridex", "extractor=creepy"],
    ["extractor.depth=3", "extractor.depth='2'", "+extractor.random_state=${seed}"],
    ["seed=7", "test_size=0.3"],
    ["report=true", "report=${compare}"],
    ["n_jobs=${oc.env:RULELENS_TEST_UNSET,3}", "n_jobs=2", "compare=false"],
    ["experiment=paper1"],
]
OWN_FILES = {
    "blackbox/mine": "_target_: sklearn.tree.ExtraTreeClassifier\nmax_depth: 2\nmax_features: 0.5",
    "blackbox/random_forest": "_target_: sklearn.ensemble.RandomForestClassifier\nmax_depth: 9",
    "blackbox/reaching": "# @package _global_\ndefaults: [mine@blackbox]\nperturbation: {rate: 0.2}",
    "experiment/paper1": "# @package _global_\nqueries: 5\nextractor: {max_rules: 4}",
}


@settings(max_examples=15)
@given(st.tuples(*(st.none() | st.sampled_from(options) for options in OVERRIDES)))
def test_a_planned_run_is_what_hydra_composes(chosen):
    """Hydra reads a copy of conf/ with the user's files laid over it."""
    overrides = list(filter(None, chosen))
    shutil.copytree(ROOT / "conf", "merged", dirs_exist_ok=True)
    for folder, (name, text) in product(["mine", "merged"], OWN_FILES.items()):
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, f"{name}.yaml").write_text(text)
    plan = make_plan(overrides, config_dirs=["mine"])
    with initialize_config_dir(str(Path("merged").resolve()), version_base="1.3"):
        expected = OmegaConf.to_container(compose("config", overrides), resolve=True)
    (run,) = plan.runs
    how = {"executor": plan.executor, "n_jobs": plan.n_jobs, "compare": plan.compare, "output_dir": None, "zip": []}
    how["writers"] = plan.writers
    assert NEUTRAL | run.config | how == expected | {"n_jobs": int(expected["n_jobs"])}
    assert repr(run.config["blackbox"]) == repr(expected["blackbox"])  # where 1 is not 1.0


@pytest.mark.parametrize(
    "overrides",
    [
        ["blackbox={max_depth:3}"],
        ["~dataset.subgroup", "+dataset.subgroup={Education:Graduate}"],
        ["~blackbox.max_depth=5"],
    ],
)
def test_merging_and_deleting_are_as_in_hydra(overrides):
    with initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        expected = OmegaConf.to_container(compose("config", overrides), resolve=True)
    (run,) = make_plan(overrides).runs
    assert run.config.items() <= expected.items()


def test_hydras_joblib_launcher_sets_the_workers(capsys):
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.launcher.pre_dispatch=3"]
    plan = make_plan(launcher)
    assert (plan.n_jobs, plan.executor["joblib"]["pre_dispatch"]) == (2, 3)
    assert make_plan(["hydra/launcher=joblib", "n_jobs=3"]).n_jobs == 3
    assert invoke(capsys, "run", "-m", "seed=0,1", "compare=false", *launcher)[0] == 0
    assert_each_once(2)


def test_an_experiment_can_choose_hydras_slurm_launcher():
    Path("mine/experiment").mkdir(parents=True)
    file = {
        "defaults": [{"override /hydra/launcher": "submitit_slurm"}],
        "hydra": {"launcher": {"partition": "short", "qos": "low", "max_num_timeout": 2}},
    }
    Path("mine/experiment/cluster.yaml").write_text("# @package _global_\n" + yaml.dump(file))
    slurm = Sweep.of(make_plan(["experiment=cluster"], config_dirs=["mine"])).executor
    assert (slurm.partition, slurm.submitit["qos"], slurm.requeues) == ("short", "low", 2)
    assert slurm.logs == str(Path("outputs/cluster/.submitit/%j").resolve())


def test_how_to_run_is_resolved_too():
    assert make_plan(["compare=${report}"]).compare is False
    assert make_plan(["+workers=3", "n_jobs=${workers}"]).n_jobs == 3


def test_hydras_own_keys_name_the_folder():
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/trial.yaml").write_text("# @package _global_\nhydra: {sweep: {dir: 'o/${dataset.name}'}}")
    assert make_plan(["experiment=trial"], config_dirs=["mine"]).output_dir == Path("o/loan").resolve()
    folder = "hydra.sweep.dir=${hydra:runtime.choices.dataset}/${hydra.job.override_dirname}"
    assert make_plan(["dataset=adult", folder]).output_dir == Path("adult/dataset=adult").resolve()
    assert make_plan(["hydra.run.dir=one"], multirun=False).output_dir == Path("one").resolve()


def test_list_items_booleans_and_interpolated_folders():
    plan = make_plan(["blackbox=mlp", "blackbox.hidden_layer_sizes.0=4,8", "report=no", "output_dir=o/${dataset.name}"])
    assert [run.config["blackbox"]["hidden_layer_sizes"] for run in plan.runs] == [[4], [8]]
    assert (plan.runs[0].config["report"], plan.output_dir) == (False, Path("o/loan").resolve())


def test_a_range_of_floats_is_tidied_and_a_typed_float_is_not():
    def rates(text):
        return [run.config["perturbation"]["rate"] for run in make_plan([f"perturbation.rate={text}"]).runs]

    assert rates("range(0.1,0.35,0.1)") == [0.1, 0.2, 0.3]
    assert rates(1 / 3) == [1 / 3]


def test_ranges_globs_and_repeats():
    assert len(runs("seed=range(3) blackbox=glob(*,exclude=[svm,mlp]) perturbation.rate=0,0.0,0.5")) == 3 * 4 * 2
    assert len(runs("blackbox=random_forest,knn +blackbox.min_samples_leaf=1,5")) == 3


def test_an_impossible_pairing_is_skipped_with_its_reason():
    sweep = Sweep.of(make_plan(["dataset=loan,diabetes", "extractor=cart,gridrex", "blackbox=knn,logistic_regression"]))
    assert len(sweep.plan.runs) == 4
    assert sweep.skipped == {
        "dataset=loan extractor=gridrex: GridREx explains only regression": 2,
        "dataset=diabetes blackbox=logistic_regression: logistic_regression cannot predict amounts": 2,
    }


def test_the_recorded_command_gives_the_same_run():
    for run in runs("experiment=gridex_grid dataset=loan seed=1 extractor.depth=2")[:2]:
        assert [again.id for again in runs(run.command.removeprefix("rulelens run"), multirun=False)] == [run.id]


def test_a_users_experiment_in_hydras_usual_form():
    Path("mine/experiment").mkdir(parents=True)
    file = {
        "defaults": [{"override /dataset": "german"}],
        "test_size": 0.3,
        "hydra": {"sweeper": {"params": {"seed": "1,2"}}},
    }
    Path("mine/experiment/trial.yaml").write_text("# @package _global_\n" + yaml.dump(file))
    planned = runs("experiment=trial", config_dirs=["mine"])
    assert [(r.choices["dataset"], r.config["test_size"], r.config["seed"]) for r in planned] == [
        ("german", 0.3, 1),
        ("german", 0.3, 2),
    ]


@pytest.mark.parametrize("file", EXPERIMENTS, ids=lambda file: file.stem)
def test_every_named_experiment_is_valid(file):
    narrowed = ["dataset=german", "extractor=cart"] if "detectors" in file.stem else []  # They are slow to plan.
    sweep = Sweep.of(make_plan([f"experiment={file.stem}", "seed=0", *narrowed]))
    assert sweep.plan.runs
    assert not sweep.skipped


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dataset=lone", "unknown dataset 'lone'; choose from adult"),
        ("extractor.splits=2", "unknown key 'extractor.splits'"),
        ("sead=1", "unknown key 'sead'"),
        ("perturbation.rate=0.5,1.5", "perturbation.rate must be a number from 0 to 1, not 1.5"),
        ("perturbation.rate=28%", "perturbation.rate must be a number"),
        ("extractor.depth=0", "depth must be a whole number"),
        ("extractor=creepy extractor.components=1", "components must be"),
        ("extractor=gridex extractor.splits=1", "splits must cut"),
        ("blackbox.max_depth=-1", "max_depth"),
        ("mitigation=fair_rules mitigation.min_ratio=2", "min_ratio"),
        ("extractor=gridrex", "nothing to run: .*only regression"),
        ("dataset=file", "need a value: dataset.label, dataset.path, dataset.protected"),
        ("seed=1 seed=2", "given twice"),
        ("~seed", "cannot be removed"),
        ("blackbox.min_samples_leaf=3", r"type \+blackbox.min_samples_leaf"),
        ("dataset.unprivileged=Male", "two different groups"),
        ("perturbation=subgroup perturbation.where={LoanAmount:{above:9999}}", "no row of the group"),
        ("seed=-1", "seed must be"),
        ("seed=range(1000000000)", "the limit is 200,000"),
        ("n_jobs=0", "n_jobs"),
        ("n_jobs=1,2", "cannot be swept"),
        ("hydra/launcher=submitit_slurm executor=dask", "give one of them"),
        ("hydra/launcher=submitit_slurm hydra.launcher.nodes=2", "nodes must be 1"),
        ("hydra/launcher=submitit_local", "choose hydra/launcher=joblib or submitit_slurm"),
        ("hydra/launcher=joblib hydra.launcher.backend=threading", "loky backend only"),
        ("hydra/launcher=joblib hydra.launcher.batch_size=0", "joblib refuses"),
        ("hydra/launcher=joblib hydra.launcher.njobs=2", "njobs"),
        ("hydra/launcher=joblib hydra.launcher.n_jobs=1,2", "cannot be swept"),
        ("~blackbox.max_depth=9", "its value is 5 and not 9"),
        ("+metrics.mine._target_=nowhere.mine", "cannot load metrics.mine"),
        ("+metrics.fidelity._target_=builtins.len", "already has a column fidelity"),
        ("+metrics.mine=builtins.len", r"as in \+metrics.NAME._target_"),
        ("metrics.mine._target_=builtins.len", r"type \+metrics.mine"),
        ("+metrics.mine._target_=builtins.len,builtins.id", "cannot be swept"),
        ("+checks.mine._target_=builtins.len", "is not a check"),
        ("hydra.sweep.subdir=x", "output_dir="),
        ("compare=perhaps", "compare must be true or false"),
        ("+sead=1", "unknown key 'sead'"),
        ("executor=slurm executor.mem_gb=lots", "mem_gb"),
        ("loan", "cannot read 'loan'"),
    ],
)
def test_a_bad_plan_is_refused_before_any_work(line, cause):
    with pytest.raises(InputError, match=cause):
        runs(line)
    assert not Path("outputs").exists()
