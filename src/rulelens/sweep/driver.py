"""Carry out a plan: do what is missing, and record it."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace

from filelock import FileLock, Timeout

from rulelens.outputs import near
from rulelens.report.terminal import counted, progress, say
from rulelens.sweep.comparison.comparing import Comparison, Request, check_comparable, compare
from rulelens.sweep.comparison.files import ComparisonFolder
from rulelens.sweep.execution.batches import batched
from rulelens.sweep.execution.building import create
from rulelens.sweep.execution.executors import Executor
from rulelens.sweep.execution.validation import validate
from rulelens.sweep.planning.plan import Plan
from rulelens.sweep.runs import Record, Run
from rulelens.sweep.store.folder import Folder
from rulelens.sweep.store.tracking import LONGEST_TAG, Tracker
from rulelens.sweep.trials import comparable, without_superseded
from rulelens.sweep.versions import versions


@dataclass(frozen=True)
class Sweep:
    """A validated plan."""

    plan: Plan
    executor: Executor
    skipped: Counter[str]

    @classmethod
    def of(cls, plan: Plan) -> Sweep:
        executor = create("executor", plan.executor)
        runs, skipped = validate(plan.runs)
        if plan.search is not None:
            validate(plan.search.ends(runs))
        return cls(replace(plan, runs=runs), executor, skipped)

    @property
    def folder(self) -> Folder:
        return Folder(self.plan.output_dir)

    def done(self) -> dict[str, Record]:
        found = (self.folder.load(run.id) for run in self.plan.runs)
        return {record.run.id: record for record in found if record and self.folder.is_done(record)}

    def run(self) -> Outcome:
        plan, folder = self.plan, self.folder
        tracker, comparison = Tracker(folder, writers=plan.writers), None
        compares = plan.compare and (len(plan.runs) > 1 or plan.search is not None)
        if compares:
            check_comparable(folder)
        folder.path.mkdir(parents=True, exist_ok=True)
        with _alone(folder), tracker:
            folder.check_table()
            work = _Work(self, tracker, folder.saved())
            try:
                with work.bar:
                    for runs in self._rounds(work.done):
                        work.make(runs)
            except KeyboardInterrupt:
                say("Recording the finished runs in MLflow; Ctrl-C again leaves that to the next command.", error=True)
                current = work.listed()
                tracker.close()
                with Tracker(folder, writers=plan.writers) as fresh:  # The first may have been stopped in mid-run.
                    fresh.mirror(current)
                raise
            except BaseException:
                work.listed()
                raise
            current = work.listed()
            if compares and any(record.error is None for record in current):
                comparison = compare(folder, comparable(current), redraw=bool(work.made))
            if tracker.is_in_background:
                say(f"The results are in {near(folder.path)}. Waiting for MLflow to record the rest.", error=True)
            tracker.mirror(current)
            if comparison is not None:
                tracker.record_comparison(comparison.shortened(LONGEST_TAG), comparison.files)
        records = list(work.done.values())
        return Outcome(records, len(records) - len(work.made), tracker.fault, comparison, tracker.directions())

    def _rounds(self, done: dict[str, Record]) -> Iterator[list[Run]]:
        """All the runs at once, unless a search must see some results before it proposes more."""
        if self.plan.search is None:
            yield self.plan.runs
            return
        for proposed in self.plan.search.rounds(self.plan.runs, done):
            new = [run for run in proposed if run.configuration_id not in done]
            if new:
                yield validate(new)[0]


@dataclass
class _Work:
    """A sweep under way.

    Attributes
    ----------
    saved
        Every record in the folder, by its id.
    planned, made
        The runs that have been asked for so far, and those of them that the folder lacked.
    done
        The planned runs' records, by their configurations' ids.
    """

    sweep: Sweep
    tracker: Tracker
    saved: dict[str, Record]
    planned: list[Run] = field(default_factory=list)
    made: list[Run] = field(default_factory=list)
    done: dict[str, Record] = field(default_factory=dict)
    bar: ExitStack = field(default_factory=ExitStack)
    advance: Callable[[], None] | None = None

    def make(self, runs: list[Run]) -> None:
        folder, saved = self.sweep.folder, self.saved
        before = folder.current(saved)
        missing = [run for run in runs if run.id not in saved or not folder.is_done(saved[run.id])]
        _say_why_again(missing, saved, before)
        self.planned += runs
        self.made += missing
        for run in missing:
            folder.discard_unless_done(run.id)
            saved.pop(run.id, None)
        with closing(self._execute(missing)) as records:
            for record in records:
                saved[record.run.id] = record
                self.tracker.record(record, replaces=before.get(record.run.configuration_id))
        for run in runs:
            record = saved[run.id]
            if run.searched and (run.searched, run.direction) != (record.run.searched, record.run.direction):
                # It was first made for another search, or for none.
                saved[run.id] = replace(record, run=replace(record.run, searched=run.searched, direction=run.direction))
                folder.amend(saved[run.id])
        self.done |= {run.configuration_id: saved[run.id] for run in runs}

    def listed(self) -> list[Record]:
        """Write runs.csv. After an interruption, workers have saved runs that they have not reported."""
        folder, saved = self.sweep.folder, self.saved
        unreported = filter(None, (folder.load(run.id) for run in self.made if run.id not in saved))
        saved |= {record.run.id: record for record in unreported}
        current = without_superseded(folder.current(saved, self.planned).values(), self.planned)
        folder.write_table(current, saved)
        ComparisonFolder(folder).discard_outdated(comparable(current))
        return current

    def _execute(self, runs: list[Run]) -> Generator[Record]:
        plan, folder = self.sweep.plan, self.sweep.folder
        if not runs:
            return
        finished = self.sweep.executor(batched(runs, plan.paths), folder, plan.n_jobs)
        if self.advance is None:  # A search has one bar for all of its rounds.
            total = len(plan.runs) * (plan.search.trials if plan.search else 1)
            self.advance = self.bar.enter_context(progress(folder.path.name, total, len(self.planned) - len(runs)))
        with closing(finished):  # type: ignore[type-var]
            for run_id in finished:
                record = folder.load(run_id)
                assert record is not None
                yield record
                self.advance()


def compare_again(folder: Folder, request: Request) -> tuple[Comparison, str | None]:
    """Compare a folder's runs, and bring MLflow up to date. Returns any fault of MLflow's."""
    try:
        lock = FileLock(folder.path / ".lock").acquire(timeout=0)
    except Timeout:  # A sweep is under way, and MLflow is its to write.
        return compare(folder, comparable(list(folder.current(folder.saved()).values())), request=request), None
    with lock, Tracker(folder, unasked=True) as tracker:
        folder.check_table()
        saved = folder.saved()
        current = list(folder.current(saved).values())
        comparison = compare(folder, comparable(current), request=request)
        folder.write_table(current, saved)
        tracker.mirror(current)
        tracker.record_comparison(comparison.shortened(LONGEST_TAG), comparison.files)
        return comparison, tracker.fault


def _say_why_again(missing: list[Run], saved: dict[str, Record], before: dict[str, Record]) -> None:
    reasons = Counter(_why_again(run, saved.get(run.id) or before.get(run.configuration_id)) for run in missing)
    for reason, count in reasons.items():
        if reason:
            say(f"Making {counted(count, 'run')} again: {reason}.", "yellow")


def _why_again(run: Run, earlier: Record | None) -> str | None:
    if earlier is None:
        return None
    if earlier.run.id == run.id:
        return "files are missing" if earlier.error is None else "the last attempt failed"
    if earlier.run.data != run.data:
        return "the data has changed"
    if earlier.run.code == run.code:
        return "`report`, `skip`, `extra_checks`, `metrics`, `checks` or the file's encoding has changed"
    now = versions(run.config)
    upgraded = [name for name, old in earlier.versions.items() if now.get(name, old) != old and name != "python"]
    return f"the version of {', '.join(upgraded)} has changed" if upgraded else "the code has changed"


@dataclass(frozen=True)
class Outcome:
    """The plan's records, how many of them were there already, why MLflow lacks any, and how to see them there."""

    records: list[Record]
    reused: int
    fault: str | None
    comparison: Comparison | None
    directions: str | None

    @property
    def problem(self) -> str | None:
        failed = [record for record in self.records if record.error is not None]
        if failed:
            first = f"{failed[0].run.name}: {failed[0].error}"
            if len(self.records) == 1:
                return first
            return f"{len(failed):,} of {len(self.records):,} runs failed, the first being {first}"
        if self.fault:
            return f"{self.fault}. The results are saved; the same command will record them once MLflow works."
        return None


@contextmanager
def _alone(folder: Folder) -> Iterator[None]:
    """One driver at a time for a folder. A lock dies with its process."""
    lock = FileLock(folder.path / ".lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another sweep in {folder.path.name} to end.", error=True)
        held = lock.acquire()
    with held:
        yield
