"""Runs test programs and unittest files side by side, and adds up their results in one closing line."""

import argparse
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed

SKIPPED_STATUS = 77
TIME_LIMIT_S = 1200
# Idle threads sleep at once: other tests want the cores.
DEFAULT_ENVIRONMENT = {
    "ASAN_OPTIONS": "protect_shadow_gap=0",
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}


def count_unittest(output):
    ran, outcome = (re.findall(r"^Ran (\d+) tests? in .*\n\n(.*)", output, re.M) or [("0", "")])[-1]
    listed = Counter({word: int(count) for word, count in re.findall(r"(\w+)=(\d+)", outcome)})
    failed = listed["failures"] + listed["errors"]
    return Counter(
        passed=max(0, int(ran) - failed - listed["skipped"]), failed=failed, skipped=listed["skipped"]
    )


def count_cmocka(output):
    words = Counter(re.findall(r"^(success|failure|error|skip): ", output, re.M))
    return Counter(passed=words["success"], failed=words["failure"] + words["error"], skipped=words["skip"])


def run(path):
    is_python = path.endswith(".py")
    folder, name = os.path.split(path)
    command = (
        [sys.executable, "-B", "-m", "unittest", "discover", "-s", folder, "-p", name]
        if is_python
        else [path]
    )
    # The inner makes of some tests must not inherit this one's job server.
    environment = {
        name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MAKELEVEL")
    }
    started = time.monotonic()
    done = subprocess.run(
        ["timeout", "--foreground", "--verbose", str(TIME_LIMIT_S), *command],
        env={**DEFAULT_ENVIRONMENT, **environment, "CMOCKA_MESSAGE_OUTPUT": "subunit"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    counts = count_unittest(done.stdout) if is_python else count_cmocka(done.stdout)
    if done.returncode == SKIPPED_STATUS:
        counts["skipped"] += 1
    elif done.returncode != 0 or counts.total() == 0:
        done.stdout += "" if counts.total() else f"\n{path} ran no test"
        counts["failed"] = max(1, counts["failed"])
    return path, counts, done.stdout, time.monotonic() - started


def summary(counts):
    return ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the files whose path holds this")
    parser.add_argument("paths", nargs="+")
    arguments = parser.parse_args()
    total = Counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for job in as_completed(pool.submit(run, path) for path in arguments.paths if arguments.only in path):
            path, counts, output, seconds = job.result()
            if counts["failed"]:
                print(output)
            print(
                f"{'FAILED' if counts['failed'] else 'ok':6} {path} ({counts.total()} in {seconds:.1f} s)",
                flush=True,
            )
            total += counts
    print(summary(total))
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
