"""Writes planned histories in one JVM, and records the table and Java's answers after each step."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

import expected
import session
from py4j.protocol import Py4JError
from pyspark.sql import SparkSession
from table import Table

from differential import recording as recordings
from differential.hudi import contents
from differential.hudi.plan import Plan, Step
from differential.hudi.steps import Runner
from differential.recording import Read, Recording, State

NewRunner = Callable[[SparkSession, Path, Plan], Runner]


def current_runner(spark: SparkSession, path: Path, plan: Plan) -> Runner:
    return Runner(spark, path, plan.settings)


def write(plans: dict[Path, Plan], jar: Path, new_runner: NewRunner = current_runner) -> None:
    """Each plan is keyed by the folder that it is recorded in."""
    with tempfile.TemporaryDirectory(prefix="differential") as scratch:
        spark = session.start(jar, Path(scratch))
        spark.conf.set("spark.sql.adaptive.enabled", "false")
        for folder, plan in plans.items():
            try:
                runner = new_runner(spark, Path(scratch, f"seed{plan.seed}"), plan)
                recordings.write(folder, partial(described, runner, plan))
            except Py4JError:
                Recording(failure="the JVM died").save(folder)
                return
        spark.stop()


def described(runner: Runner, plan: Plan, folder: Path) -> Recording:
    return contents.describe(plan, folder, record(runner, plan, folder))


def record(runner: Runner, plan: Plan, folder: Path) -> Recording:
    recording = Recording()
    commits: set[str] = set()
    for number, step in enumerate(plan.steps):
        try:
            runner.run(step)
            # A savepoint changes no rows, and the next step's copy holds it too.
            if step.action != "savepoint":
                recording.states.append(record_state(runner, step, folder, f"{number:02}"))
        except expected.JAVA_ERRORS as error:
            recording.failure = f"step {number} ({step.action}): {expected.reason(error)}"
            (folder / "failure.txt").write_text(str(error))
            return recording
        if step.action == "restore":
            commits = {instant for instant in commits if instant <= runner.savepoint}
        commits |= runner.table.instants()
    record_past(runner.table, Random(f"past {plan.seed}"), commits, folder, recording)
    return recording


def record_state(runner: Runner, step: Step, folder: Path, name: str) -> State:
    """Java reads the table where it was written. The copy keeps modification times, which matter in version 6."""
    table = runner.table
    shutil.copytree(table.path, folder / name / "table", ignore=shutil.ignore_patterns("*.crc"))
    reads = []
    for query_type in runner.query_types():
        read = Read({"query_type": query_type}, f"{name}/{query_type}.parquet")
        expected.store(expected.read(table.spark, table.path, read.request, table.read_options), folder / read.rows)
        reads.append(read)
    return State(f"failed {step.action}" if step.fails else step.action, f"{name}/table", reads, runner.lookups, [])


def record_past(table: Table, rng: Random, commits: set[str], folder: Path, recording: Recording) -> None:
    """Adds time-travel and incremental reads to the last state."""
    state = recording.states[-1]
    active = table.instants()
    versions = sorted(commits)[:-1]
    # Java reads an archived version by the latest names, which we refuse once a column was altered.
    altered = any(earlier.after == "alter" for earlier in recording.states)
    # Its incremental query can return rows that are not current, so `since` is held against its snapshot.
    for field, ask in (("version", expected.read), ("since", expected.changed)):
        for instant in rng.sample(versions, min(2, len(versions))):
            if field == "version" and altered and instant not in active:
                continue
            read = Read({field: instant}, f"{Path(state.table).parent}/{field}_{instant}.parquet")
            try:
                rows = ask(table.spark, table.path, read.request, table.read_options)
            except expected.JAVA_ERRORS as error:
                recording.unanswered.append(f"{field} {instant}: {expected.reason(error)}")
            else:
                expected.store(rows, folder / read.rows)
                state.reads.append(read)
