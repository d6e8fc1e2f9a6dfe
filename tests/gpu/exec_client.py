"""For a test that is itself the program under `gemmlab exec`."""

import contextlib
import os
import sys
import traceback

from user_runs import GEMMLAB, need_gpu, need_packages


def start_again_under_exec(package):
    if "GEMMLAB_EXEC_REPORT" in os.environ:
        return
    need_gpu()
    need_packages(package)
    os.execv(GEMMLAB, [GEMMLAB, "exec", "--take-all", "--", sys.executable, *sys.argv])


def calls_taken():
    """The first count in kernels/dropin/report.h."""
    with open(os.environ["GEMMLAB_EXEC_REPORT"], "rb") as report:
        return int.from_bytes(report.read(8), sys.byteorder)


failures = []


@contextlib.contextmanager
def taking(calls, what):
    """A failure is noted, and the test goes on."""
    before = calls_taken()
    try:
        yield
        assert calls_taken() - before >= calls, f"{calls_taken() - before} calls were taken, not {calls}"
    except Exception:
        traceback.print_exc()
        failures.append(what)
    print(f"{'FAILED' if what in failures else 'ok'}: {what}", flush=True)
