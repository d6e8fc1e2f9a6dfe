"""gemmlab shapes and gemmlab record. The recorded commands write log lines as cuBLASLt does."""

import gzip
import os
import signal
import subprocess
import sys
import unittest

from scratch import GEMMLAB, ScratchTest

HEADER = "name,type,m,n,k,trans,batch,groups,out_type,epilogue,scaling,calls\n"
LINE = (
    "[2025-01-02 03:04:05][cublasLt][7][Trace][cublasLtMatmul] Adesc=[type=R_16F rows=8 cols=2 ld=8] "
    "Bdesc=[type=R_16F rows=2 cols=4 ld=2] Ddesc=[type=R_16F rows=8 cols=4 ld=8] "
    "computeDesc=[computeType=COMPUTE_32F] stream=0X0"
)
MULTIPLY = f"echo '{LINE}' > \"$CUBLASLT_LOG_FILE\""


def file_of(calls):
    return f"{HEADER},f16,4,8,2,NN,1,,,,,{calls}\n"


class Shapes(ScratchTest):
    def test_files_of_several_kinds_become_one(self):
        (self.folder / "log.gz").write_bytes(gzip.compress(f"{LINE}\n".encode()))
        self.write("tuned.csv", "GemmTunableOp_Half_NN,nn_8_4_2_ld_8_2_8\n")
        self.write("own.csv", "m,n,k,type,calls\n4,8,2,half,5\n")
        self.assertEqual(self.call(GEMMLAB, "shapes", "log.gz", "tuned.csv", "own.csv"), file_of(7))

    def test_bad_usage_is_named(self):
        self.write("own.csv", "m,n,k,groups\n4,8,2,2\n")
        self.write("complex.csv", "m,n,k,type\n4,8,2,complex64\n")
        for words, cause in (
            ("shapes", "needs a file"),
            ("shapes own.csv --tokens 1", "--tokens goes with a model's config.json"),
            ("shapes own.csv --out own.csv", "would be overwritten"),
            ("shapes complex.csv", "no product that gemmlab can run"),
            ("run --shapes own.csv --batched 2", "both a batch and groups"),
            ("run --epilogue tanh", "none, bias, relu"),
            ("run --out-type f64", "f32, f16, bf16 or i32"),
            ("record -- true", "needs a file and a command"),
        ):
            self.assertIn(cause, self.call(GEMMLAB, *words.split(), status=2))


class Record(ScratchTest):
    def record(self, script, status=0):
        return self.call(GEMMLAB, "record", "--out", "out.csv", "--", "sh", "-c", script, status=status)

    def start(self, script):
        """Returns once the script has answered a line of input."""
        process = subprocess.Popen(
            [GEMMLAB, "record", "--out", "out.csv", "sh", "-c", script],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        print("ready", file=process.stdin, flush=True)
        process.stdout.readline()
        return process

    def test_children_are_counted_and_the_status_is_the_commands(self):
        self.record(f"cd /; for i in 1 2 3; do ({MULTIPLY}) & done; wait; exit 5", status=5)
        self.assertEqual(self.read("out.csv"), file_of(3))

    def test_the_streams_are_the_commands_own(self):
        process = self.start("cat")
        self.assertEqual(process.communicate("text")[0], "text")
        self.assertEqual((process.returncode, self.read("out.csv")), (0, HEADER))

    def test_a_crash_loses_nothing(self):
        self.record(f"{MULTIPLY}; kill -KILL $$", status=128 + signal.SIGKILL)
        self.assertEqual(self.read("out.csv"), file_of(1))

    def test_an_interrupt_ends_the_command_and_loses_nothing(self):
        for calls, send, number in ((1, os.killpg, signal.SIGINT), (2, os.kill, signal.SIGTERM)):
            process = self.start(f"{(MULTIPLY + '; ') * calls} exec cat")
            send(process.pid, number)
            process.wait()
            process.communicate()
            self.assertEqual((process.returncode, self.read("out.csv")), (128 + number, file_of(calls)))

    def test_a_process_that_is_left_running_is_neither_awaited_nor_harmed(self):
        wait = "read line <&4; echo ready; read line <&4"
        process = self.start(f'exec 3> "$CUBLASLT_LOG_FILE" 4<&0; ({wait}; echo late >&3 && echo alive) &')
        self.assertEqual(process.wait(), 0)
        output, errors = process.communicate("go\n")
        self.assertEqual(output, "alive\n")
        self.assertIn("left a process running", errors)

    def test_a_mistake_costs_no_earlier_recording(self):
        self.write("out.csv", "earlier")
        self.assertIn(
            "cannot start", self.call(GEMMLAB, "record", "--out", "out.csv", "./absent", status=127)
        )
        self.record("exit 2", status=2)
        self.assertEqual((self.read("out.csv"), os.listdir(self.folder)), ("earlier", ["out.csv"]))

    def test_an_unwritable_file_is_found_before_the_command_runs(self):
        self.call(
            GEMMLAB, "record", "--out", "absent/out.csv", sys.executable, "-c", "open('ran', 'w')", status=3
        )
        self.assertEqual(os.listdir(self.folder), [])


if __name__ == "__main__":
    unittest.main()
