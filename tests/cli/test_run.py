"""`gemmlab run`, `list` and `info`, with any GPU hidden."""

import contextlib
import csv
import io
import os
import resource
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = os.environ["GEMMLAB"]
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
CONTRACT = (
    "kernel,type,arithmetic,m,n,k,trans,cache,status,time_us,time_lo_us,time_hi_us,samples,gflops,"
    "vs_cublas,error,note"
)
QUICK = ["run", "--kernels", "cpu_naive", "--types", "f32", "--cache", "warm"]
LONG = [*QUICK, "--sizes", "8..100+1x8..100+1x8"]


def gemmlab(*arguments, env=NO_GPU, **settings):
    settings.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([PROGRAM, *arguments], env=env, stderr=subprocess.PIPE, text=True, **settings)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def shapes_of(rows):
    return [f"{row['m']}x{row['n']}x{row['k']}:{row['trans']}" for row in rows]


def living_processes(session):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, _, its_session, *_ = stat.read_text().rpartition(")")[2].split()
            if int(its_session) == session and state != "Z":
                found.append(stat.parent.name)
    return found


class RunTest(unittest.TestCase):
    def setUp(self):
        self.resources = contextlib.ExitStack()
        self.addCleanup(self.resources.close)
        self.folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory()))
        self.out = self.folder / "gemm.csv"
        self.partial = self.folder / "gemm.csv.partial"

    def rows(self, *arguments, **settings):
        done = gemmlab(*arguments, "--out", "-", **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        return rows_of(done.stdout)

    def test_without_a_gpu_the_cpu_is_measured_and_the_rest_says_why(self):
        done = gemmlab("run", "--sizes", "24", "--types", "f32", "--out", self.out)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertTrue(self.out.read_text().startswith(CONTRACT + ","))
        self.assertFalse(self.partial.exists())
        rows = {(row["kernel"], row["cache"]): row for row in rows_of(self.out.read_text())}
        self.assertEqual(rows["best", "cold"]["status"], "skipped")
        self.assertIn("no GPU", rows["best", "cold"]["note"])
        for kernel in "cpu_naive", "cpu_blas":
            row = rows[kernel, "warm"]
            self.assertEqual((row["status"], row["vs_cublas"], row["format"]), ("ok", "", "2"))
            low, median, high = (float(row[name]) for name in ("time_lo_us", "time_us", "time_hi_us"))
            self.assertTrue(0 < low <= median <= high)
            self.assertAlmostEqual(float(row["gflops"]) * median / (2 * 24**3 / 1e3), 1, places=4)
            self.assertTrue(0 < float(row["error"]) < 1e-6)
        self.assertRegex(done.stdout.splitlines()[-1], r"f32 +24 +warm: cpu_")
        self.assertNotIn("\r", done.stderr)

    def test_the_cpu_strategies_are_right_in_every_type_and_transpose(self):
        rows = self.rows(
            *("run", "--kernels", "CPU_naive, cpu_blas,cpu_blas", "--cache", "warm"),
            *("--sizes", "5x9x7", "--trans", "nn,nt,tn,tt"),
        )
        self.assertEqual(len(rows), 2 * 3 * 4)
        not_ok = {(row["kernel"], row["type"], row["status"]) for row in rows if row["status"] != "ok"}
        self.assertEqual(not_ok, {("cpu_blas", "i32", "skipped")})

    def test_shapes_are_merged_turned_and_sharded(self):
        shapes = self.folder / "shapes.csv"
        shapes.write_text('name,m,n,k,transA,calls\n"<b>,x",2,3,4,T,5\nsecond,5,5,5,N,1\nagain,2,3,4,T,2\n')
        rows = self.rows(*QUICK, "--shapes", shapes)
        self.assertEqual(shapes_of(rows), ["2x3x4:TN", "5x5x5:NN"])
        self.assertEqual((rows[0]["name"], rows[0]["calls"]), ("<b>,x", "7"))
        for shard, expected in ("1/3", ["3x2x4:NT"]), ("2/3", ["5x5x5:NN"]), ("3/3", []):
            rows = self.rows(*QUICK, "--shapes", shapes, "--column-major", "--shard", shard)
            self.assertEqual(shapes_of(rows), expected)

    def test_shapes_keep_their_own_types_unless_types_are_given(self):
        shapes = self.folder / "shapes.csv"
        shapes.write_text("type,m,n,k,calls\ndouble,2,2,2,1\nfloat32,3,3,3,2\n,3,3,3,5\n")
        own = ["run", "--kernels", "cpu_naive", "--cache", "warm", "--shapes", shapes]
        for options, expected in [
            ([], ["f32 3 7", "f64 2 1", "f64 3 5", "i32 3 5"]),
            (["--types", "Int32"], ["i32 2 1", "i32 3 7"]),
        ]:
            rows = self.rows(*own, *options)
            self.assertEqual([f"{row['type']} {row['m']} {row['calls']}" for row in rows], expected)

    def test_each_type_is_timed_on_the_listed_classes_that_it_has(self):
        rows = self.rows(*QUICK, "--types", "i32", "--sizes", "4,5", "--inputs", "wide,uniform")
        self.assertEqual(
            [f"{row['type']} {row['inputs']} {row['m']}" for row in rows],
            ["f32 uniform 4", "f32 uniform 5", "f32 wide 4", "f32 wide 5", "i32 uniform 4", "i32 uniform 5"],
        )
        rows = self.rows(*QUICK, "--sizes", "8", "--inputs", "ordinary")
        self.assertEqual(len({row["inputs"] for row in rows if row["status"] == "ok"}), 18)

    def test_the_cpu_has_no_rotating_time(self):
        warm, rotating = self.rows(*QUICK, "--sizes", "4", "--cache", "rotating,warm")
        self.assertEqual(
            (warm["status"], rotating["cache"], rotating["status"]), ("ok", "rotating", "skipped")
        )

    def test_more_time_is_spent_on_request(self):
        start = time.monotonic()
        (row,) = self.rows(*QUICK, "--sizes", "4", "--min-time", "1")
        self.assertGreaterEqual(time.monotonic() - start, 1)
        self.assertEqual(row["status"], "ok")

    def test_cases_past_the_memory_or_the_budget_are_skipped_with_figures(self):
        huge, slow = self.rows(*QUICK, "--sizes", "2000000,1500", "--cpu-budget", "0.01")
        self.assertEqual((huge["status"], slow["status"]), ("skipped", "skipped"))
        self.assertRegex(huge["note"], r"needs 48\d{12} bytes .* are free")
        self.assertIn("over the time budget of 0.01 s", slow["note"])

    def test_settings_that_change_cublas_are_recorded(self):
        for name in (
            "NVIDIA_TF32_OVERRIDE",
            "CUBLAS_EMULATE_SINGLE_PRECISION",
            "CUBLAS_EMULATION_STRATEGY",
            "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT",
        ):
            env = {**NO_GPU, name: "1", "CUBLAS_HOME": "/EMULATED"}
            done = gemmlab(*QUICK, "--sizes", "4", "--out", "-", env=env)
            self.assertIn(f"warning: {name}=1", done.stderr)
            self.assertEqual(rows_of(done.stdout)[0]["environment"], f"{name}=1")

    def test_bad_usage_names_the_value_and_the_choices(self):
        for arguments, *words in [
            ("fly", "'fly'", "run, check"),
            ("run --kernels quick", "'quick'", "flat_naive"),
            ("run --kernels flat_naive:7", "flat_naive", "7"),
            ("run --kernels ,", "names nothing"),
            ("run --types f9", "'f9'", "bf16"),
            ("run --cache hot", "'hot'", "warm, cold"),
            ("reduce --cache rotating", "rotating", "products"),
            ("step --cache rotating", "rotating", "products"),
            ("run --types i32 --inputs wide,relu", "none of the chosen types"),
            ("run --sustain -1", "--sustain"),
            ("run --trans XX", "'XX'", "NT"),
            ("run --trans NT --sizes 4x4x4:TN", "4x4x4:TN"),
            ("run --inputs cats", "'cats'", "uniform"),
            ("run --kernels best --sizes 12x", "12x"),
            ("run --sizes", "--sizes needs a value"),
            ("run --speed 9", "'--speed'", "--seed"),
            ("run -xy", "'-xy'"),
            ("run 500", "'500'", "--sizes"),
            ("run --timeout 0", "--timeout"),
            ("run --shard 3/2", "3/2"),
            ("run --profile", "one shape"),
            ("run --multiples 8", "--kernel-file"),
            ("run --kernel-file absent.cu", "absent.cu"),
            ("list --all", "'--all'"),
        ]:
            with self.subTest(arguments):
                done = gemmlab(*arguments.split())
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                for word in words:
                    self.assertIn(word, done.stderr)

    def test_asking_for_a_missing_gpu_is_the_environments_fault(self):
        self.out.write_text("older")
        for asking in "--kernels best", "--device 0", "--kernel-file examples/plain_kernel.cu":
            done = gemmlab("run", *asking.split(), "--out", self.out)
            self.assertEqual(done.returncode, 3, asking)
            self.assertIn("needs a GPU", done.stderr)
        self.assertEqual(self.out.read_text(), "older")
        self.assertEqual(gemmlab("info", "--device", "0").returncode, 3)

    def test_profile_makes_one_call(self):
        done = gemmlab(*QUICK, "--sizes", "9", "--profile")
        self.assertEqual((done.returncode, done.stdout), (0, "cpu_naive: one call at f32 9\n"))

    def test_the_program_describes_itself(self):
        self.assertRegex(gemmlab("--version").stdout, r"^gemmlab \d+\.\d+\.\d+")
        self.assertIn("--kernel-file", gemmlab("run", "--help").stdout)
        self.assertRegex(gemmlab("info").stdout, r"GPU +none")
        products, reductions = gemmlab("list").stdout.split("\n\n")
        self.assertIn("warp_shuffle", reductions)
        names = [line.split()[0] for line in products.splitlines()]
        self.assertEqual((names[1], names[-1]), ("pointer_naive", "cpu_blas"))

    def assert_rows_kept(self):
        self.assertEqual(self.out.read_text(), "older")
        rows = rows_of(self.partial.read_text())
        self.assertTrue(rows)
        self.assertTrue(all(row["status"] == "ok" and None not in row.values() for row in rows))

    def start_long_run(self):
        self.out.write_text("older")
        process = subprocess.Popen(
            [PROGRAM, *LONG, "--out", self.out],
            env=NO_GPU,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.resources.enter_context(process)
        self.addCleanup(process.kill)
        self.assertTrue(any(b"cpu_naive" in line for line in process.stdout))
        return process

    def test_a_signal_keeps_the_rows_and_leaves_no_process(self):
        for send, number in (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL):
            process = self.start_long_run()
            self.assertEqual(len(living_processes(process.pid)), 2)
            send(process.pid, number)
            self.assertEqual(process.wait(60), -number)
            deadline = time.monotonic() + 60
            while living_processes(process.pid) and time.monotonic() < deadline:
                time.sleep(0.01)
            self.assertEqual(living_processes(process.pid), [])
            self.assert_rows_kept()

    def test_a_closed_pipe_keeps_the_rows(self):
        process = self.start_long_run()
        process.stdout.close()
        self.assertEqual(process.wait(60), 3)
        self.assert_rows_kept()

    def test_a_full_disk_keeps_the_rows(self):
        self.out.write_text("older")
        done = gemmlab(
            *LONG,
            "--out",
            self.out,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
        )
        self.assertEqual(done.returncode, 3)
        self.assert_rows_kept()

    def test_the_results_never_replace_an_input(self):
        self.out.write_text("m,n,k\n2,3,4\n")
        for option in "--shapes", "--kernel-file":
            done = gemmlab(*QUICK, "--out", f"{self.folder}/./gemm.csv", option, self.out)
            self.assertEqual((done.returncode, self.out.read_text()), (2, "m,n,k\n2,3,4\n"))
            self.assertIn(f"by --out and by {option}", done.stderr)

    def test_an_unwritable_path_is_found_before_any_work(self):
        self.out.write_text("a file, not a folder")
        done = gemmlab(*LONG, "--out", self.out / "gemm.csv")
        self.assertEqual((done.returncode, done.stdout), (3, ""))
