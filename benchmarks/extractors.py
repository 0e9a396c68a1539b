"""Extractors, each in a process of its own: beside PSyKE's, and on ever more rows."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from benchmarks.contestants import job
from benchmarks.environments import create_peer_environment
from benchmarks.processes import watch
from benchmarks.tables import coded

HERE = Path(__file__).parent
SIZES = ["1000", "10000", "100000", "1000000"]
METHODS = ["CART", "GridEx", "HEx", "CReEPy, CREAM", "CReEPy, ExACT", "ITER", "heatmap", "Trepan", "REAL"]
TIMEOUT = 180


def _create_psyke_environment() -> Path:
    if not shutil.which("java"):
        sys.exit("PSyKE needs Java, which is not on the PATH")
    return create_peer_environment("psyke", python_version="3.11")


def _prepare(name: str, scratch: Path, python: Path | str) -> str:
    X, y, protected = coded(name)
    job.write(scratch / "table", X, y)
    subprocess.run([python, HERE / "contestants/prepare.py", "plain"], cwd=scratch, check=True)
    return protected


def _refit_forest(form: str, scratch_directory: Path) -> None:
    subprocess.run([sys.executable, HERE / "contestants/refit.py", form], cwd=scratch_directory, check=True)


def _measure(python: Path | str, script: str, scratch: Path, *args: str) -> dict:
    done = watch([python, HERE / "contestants" / script, *args], scratch, TIMEOUT)
    return {"fault": done.fault} if done.fault else json.loads(done.output.split("\n")[-2]) | {"MB": done.megabytes}


def _title(name: str) -> str:
    return f"generated, {int(name):,}" if name.isdigit() else name


def regression(scratch: Path) -> Iterator[dict]:
    return against_psyke(scratch, ["diabetes"], ["GridREx", *METHODS[:6]])


def against_psyke(
    scratch: Path, tables: Sequence[str] = ("loan", "adult", *SIZES), methods: Sequence[str] = METHODS
) -> Iterator[dict]:
    psyke_python = _create_psyke_environment()
    hopeless: dict[str, str] = {}
    for name in tables:
        protected = _prepare(name, scratch, psyke_python)
        _refit_forest("plain", scratch)
        binning = [psyke_python, HERE / "contestants/prepare.py", "binned"]
        unbinned = watch(binning, scratch, TIMEOUT).fault if "REAL" in methods else None
        if "REAL" in methods and not unbinned:
            _refit_forest("binned", scratch)
        for method in methods:
            if unbinned and method in job.BINNED:
                yield {"table": _title(name), "method": method, "seconds, PSyKE": f"discretising: {unbinned}"}
                continue

            ours = _measure(sys.executable, "ours.py", scratch, method, protected)
            theirs = (
                {"fault": hopeless[method]}
                if method in hopeless
                else _measure(psyke_python, "theirs.py", scratch, method, protected)
            )
            if name.isdigit() and theirs.get("fault", "").startswith(("time-out", "over")):
                hopeless[method] = f"not run: {theirs['fault']} on fewer rows"
            row = {"table": _title(name), "method": method}
            row["floor"] = "" if ours.get("floor") is None else f"{ours['floor']:.3f}"
            for key, form in [("seconds", ".3f"), ("MB", "d"), ("MB added", "d"), ("fidelity", ".3f"), ("rules", "d")]:
                for who, figures in [("ours", ours), ("PSyKE", theirs)]:
                    missing = figures.get("fault", "") if key == "seconds" else ""
                    row[f"{key}, {who}"] = missing if figures.get(key) is None else format(figures[key], form)
                if key == "seconds":
                    row["times faster"] = "" if "fault" in ours | theirs else f"{theirs[key] / ours[key]:.1f}"
            yield row


def scaling(scratch: Path) -> Iterator[dict]:
    seconds: dict[str, dict[str, float]] = defaultdict(dict)
    for name in SIZES:
        protected = _prepare(name, scratch, sys.executable)
        for method in ["CART", "GridEx", "CReEPy, CREAM", "RuleSearch"]:
            figures = _measure(sys.executable, "ours.py", scratch, method, protected)
            seconds["the black box alone"][name], seconds[method][name] = figures["floor"], figures["seconds"]
    for method, times in seconds.items():
        growth = max(times[more] / times[fewer] for fewer, more in pairwise(SIZES))
        cells = {f"seconds, {int(name):,} rows": f"{time:.3f}" for name, time in times.items()}
        yield {"method": method, **cells, "worst growth for 10 times the rows": f"{growth:.1f}"}
