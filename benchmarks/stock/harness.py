"""A harness built the usual way: a Hydra job per run, the joblib launcher, MLflow's fluent API and seaborn."""

import argparse

import hydra
import matplotlib.pyplot as plt
import mlflow
import pandas as pd
import seaborn as sns
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, export_text

from rulelens import load_dataset
from rulelens.data.perturbations import flip


@hydra.main(config_path=".", config_name="config", version_base="1.3")
def run(config):
    plt.switch_backend("agg")
    mlflow.set_tracking_uri("sqlite:///stock.db")
    data = flip(load_dataset("loan"), config.seed, config.rate)
    X = data.X.assign(**{name: pd.factorize(values)[0] for name, values in data.X.select_dtypes("str").items()})
    train, test, y_train, y_test = train_test_split(X, data.y, test_size=0.15, random_state=config.seed)
    forest = RandomForestClassifier(50, max_depth=5, random_state=config.seed).fit(train, y_train)
    answers = pd.Series(forest.predict(X))
    tree = DecisionTreeClassifier(max_depth=config.depth, max_leaf_nodes=config.max_rules, random_state=config.seed)
    rules = pd.Series(tree.fit(train, answers[train.index]).predict(X))

    def impact(outcomes):
        rates = (outcomes == "Y").groupby(data.X["Gender"]).mean()
        return rates["Female"] / rates["Male"]

    with mlflow.start_run():
        mlflow.log_params(dict(config))
        mlflow.log_metrics(
            {
                "di_data": impact(data.y),
                "di_blackbox": impact(answers),
                "di_rules": impact(rules),
                "accuracy_blackbox": (answers[test.index] == y_test).mean(),
                "accuracy_rules": (rules[test.index] == y_test).mean(),
                "fidelity": (rules == answers)[test.index].mean(),
                "n_rules": tree.get_n_leaves(),
            }
        )
        figure, ax = plt.subplots()
        sns.heatmap(pd.crosstab(tree.apply(X), data.X["Gender"], normalize="columns"), annot=True, ax=ax)
        mlflow.log_figure(figure, "heatmap.png")
        plt.close(figure)
        mlflow.log_text(export_text(tree, feature_names=list(X)), "rules.txt")


if __name__ == "__main__":
    mlflow.MlflowClient("sqlite:///stock.db").search_experiments()  # Workers that create the store at once crash.
    # Since Python 3.14, argparse validates help strings and rejects the lazy one that Hydra 1.3 passes.
    argparse.ArgumentParser._check_help = lambda self, action: None
    run()
