"""The program in the conditions that a shell can leave it in, and what it does to files that exist."""

import gzip
import stat
import subprocess

from scratch import GEMMLAB
from test_train import IMAGES, LABELS, WithData, gemmlab, rows_of

RUN = "run --kernels cpu_naive,cpu_blas --types f32 --sizes 8,200 --cache warm"


class Conditions(WithData):
    def shell(self, before, arguments):
        command = ["timeout", "60", "bash", "-c", f'{before}; exec "$0" {arguments}', GEMMLAB]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def assert_all_ok(self):
        self.assertEqual([row["status"] for row in rows_of(self.read("gemm.csv"))], ["ok"] * 4)
        (self.folder / "gemm.csv").unlink()

    def test_a_closed_descriptor_changes_nothing(self):
        for closed in ("<&-", ">&-", "2>&-", "<&- >&- 2>&-"):
            with self.subTest(closed):
                self.assertEqual(self.shell(f"exec {closed}", f"{RUN} --out gemm.csv").returncode, 0)
                self.assert_all_ok()

    def test_under_a_memory_limit_it_works_or_says_so(self):
        for kind in ("-v", "-d"):
            statuses = set()
            for mib in (*range(100, 1400, 100), 3000):
                done = self.shell(f"ulimit {kind} {mib << 10}", f"{RUN} --out gemm.csv")
                if "error while loading shared libraries" in done.stderr:
                    continue  # too little to start any program that links cuBLAS
                self.assertIn(done.returncode, (0, 3), f"ulimit {kind}, {mib} MiB: {done.stderr}")
                statuses.add(done.returncode)
                if done.returncode == 0:
                    self.assert_all_ok()
                    break
                self.assertIn("ulimit", done.stderr)
            self.assertEqual(statuses, {0, 3}, kind)


class Outputs(WithData):
    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_none_takes_the_place_of_an_input_or_of_another_output(self):
        self.figures("--save", self.weights)
        for name in ("y.png", "w.partial"):
            (self.folder / name).write_bytes(self.weights.read_bytes())
        (self.data / f"{IMAGES}.gz").write_bytes(gzip.compress((self.data / IMAGES).read_bytes()))
        (self.data / IMAGES).unlink()
        before = self.files()
        for options in (
            ("--save", self.data / LABELS),
            ("--out", self.data / IMAGES),
            ("--save", "y.svg", "--out", "y.csv"),
            ("--load", "y.png", "--out", "./y"),
            ("--load", "w.partial", "--save", "w"),
            ("--save", "y.csv.partial", "--out", "y.csv"),
        ):
            with self.subTest(options):
                self.assert_fails(self.train(*options, cwd=self.folder), 2, "overwritten")
        step = gemmlab("step", "--data", self.data, "--layers", "9,3", "--out", self.data / LABELS)
        self.assert_fails(step, 2, "overwritten")
        self.assertEqual(self.files(), before)
        self.figures("--load", self.weights, "--save", self.weights)
        self.figures("--save", self.data / "weights.txt")

    def test_a_replaced_file_keeps_its_mode(self):
        for mode in (0o600, 0o666):
            self.weights.write_text("older")
            self.weights.chmod(mode)
            self.figures("--save", self.weights)
            self.assertIn("gemmlab-weights", self.weights.read_text())
            self.assertEqual(stat.S_IMODE(self.weights.stat().st_mode), mode)
