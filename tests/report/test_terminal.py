import re

import pytest

from rulelens.report import terminal


@pytest.mark.parametrize(("interval_seconds", "expected"), [(0, ["1/3", "2/3", "3/3"]), (60, ["3/3"])])
def test_progress_is_logged_at_intervals_without_terminal(capsys, monkeypatch, interval_seconds, expected):
    monkeypatch.setattr(terminal, "_LOG_INTERVAL_SECONDS", interval_seconds)
    with terminal.progress("sweep", total=3, done=0) as advance:
        for _ in range(3):
            advance()
    assert re.findall(r"\d/3", capsys.readouterr().err) == expected
