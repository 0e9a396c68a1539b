import numpy as np
import pandas as pd

from rulelens.rules import AtLeast, Interval, Members, Rule, RuleList
from rulelens.studies.lists.peers import Peers, count_tests, encoded


def test_both_ends_of_an_interval_and_every_voter_count():
    vote = AtLeast(1, (Interval("a", 1, 2), Members("job", ("p", "q"))))
    assert count_tests(RuleList((Rule((Interval("b", low=0), vote), True), Rule((), False)), ())) == 4


def test_the_peers_can_test_a_set_of_values_in_one_split():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(list("pqrstu"), 600), "age": rng.integers(10, size=600)})
    y = (X["job"].isin(list("prt")) & (X["age"] > 2)).to_numpy()
    known, new = encoded(X[:400], y[:400], X[400:])
    peers = Peers(known, y[:400], new, seed=0)
    assert (peers.pruned_tree(2) == y[400:]).all()
    assert (peers.pruned_tree(1) == X["job"][400:].isin(list("prt"))).all()
    assert (peers.ripper(2, "rules") == y[400:]).all()
