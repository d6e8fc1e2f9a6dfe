"""Runs gemmlab on users' kernel files, many at once, for the tests in this folder."""

import csv
import importlib.util
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

GEMMLAB = os.environ["GEMMLAB"]
EXAMPLES = Path("examples").resolve()
SKIPPED = 77


def skip(why):
    print(why)
    sys.exit(SKIPPED)


def need_gpu():
    if subprocess.run([GEMMLAB, "info", "--device", "0"], capture_output=True).returncode != 0:
        skip("there is no GPU")


def need_packages(*names):
    for name in names:
        if not importlib.util.find_spec(name):
            skip(f"python3 lacks {name}")


@dataclass
class Run:
    """`rows` gives each kernel's statuses in order. The command runs in a folder that holds the files."""

    command: str
    status: int = 0
    rows: dict = field(default_factory=dict)
    says: tuple = ()
    never: tuple = ()


def complaints_about(run, folder, number):
    words, out = shlex.split(run.command), folder / f"{number}.csv"
    start = time.monotonic()
    done = subprocess.run(
        [GEMMLAB, *words, *(["--out", out] if run.rows else [])],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    found = [f"the exit status is {done.returncode}"] if done.returncode != run.status else []
    rows = list(csv.DictReader(out.read_text().splitlines())) if out.exists() else []
    for kernel, wanted in run.rows.items():
        statuses = " ".join(row["status"] for row in rows if row["kernel"] == kernel)
        found += [f"the rows of {kernel} are '{statuses}'"] if statuses != wanted else []
    text = " ".join(done.stdout.split())
    found += [f"nothing says '{words}'" for words in run.says if words not in text]
    found += [f"it says '{words}'" for words in run.never if words in text]
    outcome = f"FAILED ({'; '.join(found)})" if found else "ok"
    details = done.stdout if found or os.environ.get("V") else ""
    print(
        f"{outcome}: gemmlab {run.command} ({time.monotonic() - start:.1f} s)\n{details}", end="", flush=True
    )
    return found


def run_all(files, runs):
    """Exits with the test's status."""
    need_gpu()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(len(runs)) as pool:
        folder = Path(name)
        (folder / "examples").symlink_to(EXAMPLES)
        for file, text in files.items():
            (folder / file).write_text(text)
        failures = list(pool.map(complaints_about, runs, [folder] * len(runs), range(len(runs))))
    sys.exit(any(failures))
