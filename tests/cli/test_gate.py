"""`gemmlab gate` and `make regress`, on stand-in programs."""

import json
import os
import re
import shlex
import signal
import subprocess
import time

import stand_in
from scratch import GEMMLAB, ROOT, ScratchTest

ONE_ROW = ("--kernels", "best", "--sizes", "64")
NO_DEADLINE = ("--budget", "1000000")  # so that a busy machine takes the same rounds as an idle one


class GateTest(ScratchTest):
    def gate(self, new, *options, status, base=None):
        self.write("base", stand_in.script(**(base or {})))
        self.write("new", stand_in.script(**new))
        return self.call(GEMMLAB, "gate", "./base", "./new", *options, status=status)

    def test_the_default_suite_runs_products_and_the_step_in_turn_beside_cublas(self):
        self.assertIn("No regression", self.gate({}, "--budget", "0", status=0))
        calls = [line.split() for line in self.read("calls.log").splitlines()]
        self.assertEqual(
            [" ".join(call[:2]) for call in calls],
            [
                "./base run",
                "./new run",
                "./base step",
                "./new step",
                "./new run",
                "./base run",
                "./new step",
                "./base step",
            ],
        )
        for call in calls:
            self.assertIn("cublas", call[call.index("--kernels") + 1].split(","))

    def test_the_timing_options_and_a_files_type_reach_both_programs(self):
        self.write("model.csv", "type,m,n,k\nbfloat16,8,8,8\n")
        timing = ("--cache", "rotating", "--min-time", "0.5", "--sustain", "2")
        self.gate({}, *timing, "--budget", "0", status=0)
        self.gate({}, "--shapes", "model.csv", "--sizes", "8", "--types", "f16", "--inputs", "relu", status=0)
        calls = self.read("calls.log")
        for program in "base", "new":
            self.assertRegex(calls, f"{program} run .*{' '.join(timing)}")
            self.assertRegex(calls, f"{program} run .*--types f16 --inputs relu")
        self.assertNotIn(" step ", calls)
        self.gate({}, "--shapes", "model.csv", base={"exits": 2}, status=2)
        self.assertIn("--types bf16", self.read("calls.log"))

    def test_two_peaks_are_never_a_regression(self):
        peaks = {"peaks": (22500, 25500)}
        for _ in range(5):
            self.gate(peaks, *ONE_ROW, *NO_DEADLINE, base=peaks, status=0)

    def test_slower_fails_and_its_rerun_command_fails_again(self):
        output = self.gate({"slower": {"best": 1.2}}, *ONE_ROW, *NO_DEADLINE, status=1)
        self.assertRegex(output, r"best f32 64 warm +regressed .* \+(19|20)\.\d%")
        rerun = shlex.split(re.search(r"^    (gemmlab gate .*)", output, re.M)[1])
        self.assertIn("1 regressed", self.call(GEMMLAB, *rerun[1:], *NO_DEADLINE, status=1))

    def test_a_program_of_format_1_may_be_either_side(self):
        for selection, name in (((), "64 warm"), (("--inputs", "wide"), "64 on wide warm")):
            for base, new in ((1, 2), (2, 1)):
                output = self.gate({"format": new}, *ONE_ROW, *selection, base={"format": base}, status=0)
                self.assertRegex(output, f"(?s)best f32 {name} +fine.*: 1 fine, 1 control.")

    def test_faster_passes(self):
        self.gate({"slower": {"best": 0.8}}, *ONE_ROW, status=0)

    def test_five_percent_in_the_step_is_caught_and_reported(self):
        new = {"slower": {"best": 1.05}, "slow_in": "step"}
        output = self.gate(new, "--budget", "0", "--json", "b.json", "--markdown", "s.md", status=1)
        self.assertIn("2 regressed, 8 fine", output)
        self.assertIn("--kernels best --layers 784,100,10 --batch 64", self.read("s.md"))
        self.assertAlmostEqual(json.loads(self.read("b.json"))[0]["value"], 22500 * 1.05, delta=60)

    def test_the_minimum_can_be_raised(self):
        self.gate({"slower": {"best": 1.05}}, *ONE_ROW, "--min-slowdown", "10%", status=0)

    def test_slowing_cublas_too_is_inconclusive(self):
        output = self.gate({"slower": {"best": 1.2, "cublas": 1.2}}, *ONE_ROW, *NO_DEADLINE, status=4)
        self.assertIn("cuBLAS slowed with it", output)

    def test_a_row_that_was_ok_must_stay_ok_in_every_process(self):
        for status, from_call in ((None, 0), ("skipped", 0), ("wrong", 0), ("crashed", 2)):
            with self.subTest(status):
                self.write("calls.log", "")
                output = self.gate({"statuses": {"best": status}, "from_call": from_call}, *ONE_ROW, status=1)
                self.assertRegex(output, rf"best f32 64 warm +broken .* {status or 'missing'}")

    def test_a_new_program_that_fails_fails_the_gate(self):
        for new in ({"empty": True}, {"exits": 1}, {"exits": 2}, {"exits": 139}):
            with self.subTest(new):
                self.gate(new, *ONE_ROW, "--budget", "0", status=1)

    def test_nothing_to_compare_never_passes(self):
        self.gate({"empty": True}, *ONE_ROW, base={"empty": True}, status=2)
        self.assertIn("the stand-in gives up", self.gate({}, *ONE_ROW, base={"exits": 3}, status=3))
        skipped = {"statuses": {"best": "skipped", "cublas": "skipped"}}
        self.gate(skipped, *ONE_ROW, base=skipped, status=3)

    def test_no_gpu_is_a_failure_even_for_cpu_kernels(self):
        for selection in ((), ("--kernels", "cpu_naive", "--sizes", "8")):
            self.call(GEMMLAB, "gate", GEMMLAB, GEMMLAB, *selection, status=3, CUDA_VISIBLE_DEVICES="")

    def test_another_card_needs_leave(self):
        self.assertIn("another card", self.gate({"device": "A100"}, *ONE_ROW, status=4))
        self.gate({"device": "A100"}, *ONE_ROW, "--allow-other-card", status=0)

    def test_bad_usage_is_named(self):
        self.assertIn("./absent", self.call(GEMMLAB, "gate", "./absent", GEMMLAB, status=2))
        self.assertIn("12x", self.call(GEMMLAB, "gate", GEMMLAB, GEMMLAB, "--sizes", "12x", status=2))
        self.assertIn("BASE_PROGRAM", self.call(GEMMLAB, "gate", GEMMLAB, status=2))

    def test_a_report_never_replaces_a_program(self):
        self.assertIn("overwritten", self.gate({}, "--json", "new", status=2))

    def test_an_unwritable_report_fails_before_any_measuring(self):
        self.gate({}, "--junit", "absent/junit.xml", status=3)
        self.assertFalse((self.folder / "calls.log").exists())

    def test_an_empty_tmpdir_means_the_usual_one(self):
        program = self.write("program", '#!/bin/sh\nfor last; do :; done\necho "writing $last"\nexit 3\n')
        self.assertIn(
            "writing /tmp/gemmlab-", self.call(GEMMLAB, "gate", program, program, status=3, TMPDIR="")
        )
        self.assertIn("in absent", self.call(GEMMLAB, "gate", program, program, status=3, TMPDIR="absent"))

    def test_an_interrupt_leaves_no_process_and_no_files(self):
        program = self.write("slow", "#!/bin/sh\necho $$ > pid.new && mv pid.new pid\nexec sleep 600\n")
        (self.folder / "tmp").mkdir()
        environment = {**os.environ, "TMPDIR": str(self.folder / "tmp")}
        with subprocess.Popen([GEMMLAB, "gate", program, program], cwd=self.folder, env=environment) as gate:
            while not (self.folder / "pid").exists() and gate.poll() is None:
                time.sleep(0.05)
            gate.terminate()
        self.assertEqual(gate.returncode, -signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, int(self.read("pid")), 0)
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_calibration_sees_less_on_a_noisier_machine(self):
        smallest = []
        for peaks in ((22500,), (22500, 25500)):
            self.write("program", stand_in.script(peaks=peaks))
            output = self.call(GEMMLAB, "gate", "--calibrate", "./program", *ONE_ROW, *NO_DEADLINE)
            self.assertLess(float(re.search(r"false alarms: (.*)%", output)[1]), 1)
            smallest.append(float(re.search(r"9 times in 10: (.*)%", output)[1]))
        self.assertTrue(3 <= smallest[0] < 4 and smallest[0] < smallest[1] < 20, smallest)


class RegressTest(ScratchTest):
    def commit_program(self, **behaviour):
        launcher = f'#!/bin/sh\n[ "$1" = gate ] && exec {shlex.quote(GEMMLAB)} "$@"\nexec "$0.py" "$@"\n'
        self.write("launcher", launcher)
        self.write("stand_in", stand_in.script(**behaviour))
        self.commit_all(".")

    def regress(self, ref, status):
        self.call("make", "-B")
        return self.call(ROOT / "scripts/regress.sh", "build", ref, *ONE_ROW, "--budget", "0", status=status)

    def test_the_base_is_the_merge_base(self):
        self.call("git", "init", "-q", "-b", "main")
        self.write(".gitignore", "build\ncalls.log\n")
        self.write("Makefile", "build/gemmlab:\n\tmkdir -p build && cp launcher $@ && cp stand_in $@.py\n")
        self.commit_program()
        self.call("git", "branch", "work")
        self.commit_program(slower={"best": 2})  # main's own later trouble is no excuse
        self.call("git", "checkout", "-q", "work")
        self.regress("main", status=0)
        self.commit_program(slower={"best": 1.2})
        self.write("README.md", "Only words.\n")
        self.commit_all(".")
        self.assertIn("1 regressed", self.regress("main", status=1))
        self.assertIn("'no-such-ref'", self.regress("no-such-ref", status=2))
