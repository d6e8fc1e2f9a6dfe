"""`gemmlab reduce`, with any GPU hidden."""

import csv
import io

from scratch import GEMMLAB, ScratchTest

CONTRACT = "kernel,op,type,n,cache,status,time_us,time_lo_us,time_hi_us,samples,gbps,vs_cub,error,note"


class Reduce(ScratchTest):
    def reduce(self, *arguments, status=0):
        return self.call(GEMMLAB, "reduce", *arguments, status=status, CUDA_VISIBLE_DEVICES="")

    def rows(self, *arguments):
        self.reduce(*arguments, "--out", "reduce.csv")
        return list(csv.DictReader(io.StringIO(self.read("reduce.csv"))))

    def test_the_cpu_is_timed_and_the_rest_is_skipped(self):
        rows = self.rows("--sizes", "1,2^10,1024")
        self.assertEqual(list(rows[0])[:14], CONTRACT.split(","))
        timed = [row for row in rows if row["status"] == "ok"]
        operations = ["sum f32", "sum f64", "sum i32", "energy i32"]
        self.assertEqual(
            [f"{row['kernel']} {row['op']} {row['type']} {row['n']}" for row in timed],
            [f"cpu_loop {operation} {n}" for operation in operations for n in (1, 1024)],
        )
        for row in timed:
            size = int(row["n"]) * (8 if row["type"] == "f64" else 4)
            self.assertAlmostEqual(float(row["gbps"]) * float(row["time_us"]) * 1e3 / size, 1, places=3)
        skipped = [row for row in rows if row["status"] == "skipped" and row["note"] and not row["time_us"]]
        self.assertLessEqual(
            {"shared_tree", "warp_shuffle", "best", "cub"}, {row["kernel"] for row in skipped}
        )

    def test_operations_and_types_can_be_chosen(self):
        rows = self.rows("--sizes", "5", "--kernels", "cpu_loop", "--ops", "Energy", "--types", "f32,I32")
        self.assertEqual([(row["op"], row["type"]) for row in rows], [("energy", "i32")])

    def test_lists_are_read_as_for_run(self):
        choice = ("--sizes", "5", "--kernels", "cpu_loop")
        self.assertEqual(len(self.rows(*choice, "--ops", "All", "--types", "all")), 4)
        self.assertEqual(len(self.rows(*choice, "--ops", "sum", "--types", "f32; f64")), 2)
        self.assertIn("names nothing", self.reduce(*choice, "--ops", ",", status=2))
        self.assertIn("needs a GPU", self.reduce("--kernels", "all", status=3))

    def test_a_case_past_the_memory_or_the_budget_is_skipped(self):
        choice = ("--kernels", "cpu_loop", "--ops", "energy")
        self.assertIn("memory", self.rows(*choice, "--sizes", "2^47")[0]["note"])
        self.assertIn(
            "--cpu-budget", self.rows(*choice, "--sizes", "2^20", "--cpu-budget", "1e-6")[0]["note"]
        )

    def test_naming_a_gpu_strategy_asks_for_a_gpu(self):
        self.reduce("--kernels", "best", "--sizes", "16", status=3)

    def test_bad_usage_names_the_value_and_the_choices(self):
        for arguments, words in (
            (["--kernels", "bset"], ["bset", "warp_shuffle"]),
            (["--ops", "max"], ["max", "energy"]),
            (["--types", "f16"], ["f16", "f64"]),
            (["--ops", "energy", "--types", "f32"], ["i32"]),
            (["--sizes", "0"], ["0"]),
            (["--sizes", "12x"], ["12x"]),
            (["--sizes", "2^64"], ["2^64"]),
            (["--sizes", "1..20000+1"], ["limit"]),
        ):
            with self.subTest(arguments):
                message = self.reduce(*arguments, status=2)
                for word in words:
                    self.assertIn(word, message)
