"""Under MLflow's autologging, rulelens creates and edits none of the user's runs."""

import json
import subprocess
import sys

# Autologging patches scikit-learn for the whole process, so the script has a process of its own.
SCRIPT = """
import json
import mlflow
from sklearn.linear_model import LogisticRegression
from rulelens import alternatives, audit, explain, load_dataset
from rulelens.clustering import ExACT
from rulelens.extractors import CART
from rulelens.mitigation import Reweighing

loan = load_dataset("loan")
X, y = loan.X[["Credit_History", "LoanAmount"]].assign(sex=(loan.X["Gender"] == "Male") * 1.0), loan.y
mlflow.set_tracking_uri("sqlite:///user.db")
mlflow.sklearn.autolog(log_models=False)

def use_rulelens(model):
    audit(X, model=model, labels=y, protected="sex", favorable="Y", extractor=CART()).to_html()
    audit(X, decisions=y, protected="sex", favorable="Y")
    alternatives(model, X, y, protected="sex", favorable="Y", methods=["drop"], progress=False)
    explain(X, model=model, favorable="Y", rows=[0, 1])
    CART(model).fit(X)
    ExACT().fit(X, y)
    Reweighing(LogisticRegression(), protected="sex", favorable="Y").fit(X, y)

def dump_runs():
    return [run.to_dictionary()["data"] for run in mlflow.search_runs(output_format="list")]

with mlflow.start_run():
    model = LogisticRegression().fit(X, y)
    before = dump_runs()
    use_rulelens(model)
use_rulelens(model)
after = dump_runs()
LogisticRegression().fit(X, y)
print(json.dumps([before, after, len(dump_runs())]))
"""


def test_user_runs_are_unchanged_and_autologging_resumes():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=240)
    assert process.returncode == 0, process.stderr
    before, after, final_run_count = json.loads(process.stdout.splitlines()[-1])
    assert "training_score" in before[0]["metrics"]
    assert (after, final_run_count) == (before, 2)
