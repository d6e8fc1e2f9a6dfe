"""Batches, groups, epilogues and output types through the commands, on the CPU."""

import csv

from scratch import GEMMLAB, ScratchTest

RUN = ("run", "--kernels", "cpu_naive", "--cache", "warm", "--min-time", "0.001")
KEYS = ("type", "batch", "groups", "out_type", "epilogue")
MIXED = """type,m,n,k,batch,groups,out_type,epilogue
f32,12,8,5,,,,
f32,12,8,5,7,,,
f32,12,8,5,,3,,
f32,12,8,5,,,,bias+gelu
f32,12,8,5,7,,,relu
f64,12,8,5,,3,f64,bias
"""


class FeaturesTest(ScratchTest):
    def gemmlab(self, *arguments, status=0):
        return self.call(GEMMLAB, *arguments, status=status, CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1")

    def rows(self, *options, out="gemm.csv"):
        self.gemmlab(*RUN, *options, "--out", out)
        return list(csv.DictReader(self.read(out).splitlines()))

    def test_each_feature_is_a_row_of_its_own_and_the_rate_counts_the_batch(self):
        rows = self.rows("--shapes", self.write("mixed.csv", MIXED))
        self.assertEqual(
            [" ".join(filter(None, (row[key] for key in KEYS))) for row in rows],
            ["f32 1", "f32 7", "f32 1 3", "f32 1 bias+gelu", "f32 7 relu", "f64 1 3 bias"],
        )
        for row in rows:
            operations = float(row["gflops"]) * float(row["time_us"]) * 1e3
            self.assertAlmostEqual(operations / int(row["batch"]), 2 * 12 * 8 * 5, delta=0.1)

    def test_compare_keeps_them_apart_and_can_select_each_again(self):
        self.rows("--shapes", self.write("mixed.csv", MIXED), out="all.csv")
        self.rows("--sizes", "12x8x5", "--types", "f32", out="plain.csv")
        said = self.gemmlab("compare", "all.csv", "plain.csv", status=1)
        self.assertIn("5 broken", said)
        self.assertIn("--sizes 12x8x5 --batched 7 --epilogue relu --cache warm", said)

    def test_types_without_a_feature_are_left_out_and_none_is_bad_usage(self):
        rows = self.rows("--sizes", "6", "--epilogue", "relu")
        self.assertEqual(
            {row["type"] for row in rows}, {row["type"] for row in self.rows("--sizes", "6")} - {"i32"}
        )
        for command in ("run", "check"):
            for options, words in (
                ("--types i32 --epilogue relu", "needs a floating type"),
                ("--types f64 --out-type f32", "cannot give f32 output"),
            ):
                self.assertIn(words, self.gemmlab(command, "--sizes", "6", *options.split(), status=2))

    def eight_bit_cases(self, *options):
        self.gemmlab("run", "--cache", "warm", *options, "--out", "all.csv")
        rows = [row for row in csv.DictReader(self.read("all.csv").splitlines()) if row["kernel"] == "best"]
        return [
            " ".join(row[key] for key in ("type", "trans", "scaling", "calls") if row[key]) for row in rows
        ]

    def test_each_type_takes_the_scalings_that_it_has_once(self):
        options = ("--types", "bf16,fp8,int8", "--scaling", "none,tensor,Row-wise,block", "--sizes", "6")
        self.assertEqual(
            self.eight_bit_cases(*options),
            ["bf16 NN 1", "e4m3 NN tensor 1", "e4m3 NN row 1", "e4m3 NN block 1", "i8 NN 1"],
        )
        self.assertEqual(
            set(self.eight_bit_cases("--scaling", "row", "--out-type", "f32")),
            {"e4m3 NT row 1", "i8 NT row 1"},
        )

    def test_scales_that_no_chosen_type_has_are_bad_usage(self):
        for command in ("run", "check"):
            for options, words in (
                ("--types bf16 --scaling row", "for the 8-bit types"),
                ("--types i8 --scaling block --out-type f32", "block scales are for e4m3"),
                ("--types i8 --scaling row", "the out_type must be"),
                ("--scaling column", "is not tensor, row, block or none"),
            ):
                self.assertIn(words, self.gemmlab(command, "--sizes", "6", *options.split(), status=2))

    def test_commands_for_plain_products_refuse_the_others(self):
        said = self.gemmlab("overhead", "--sizes", "6", "--batched", "2", status=2)
        self.assertIn("plain products only, not 6 (batch 2)", said)
        self.assertIn("shapes that you name", self.gemmlab("check", "--batched", "2", status=2))

    def test_a_batch_too_large_for_memory_is_skipped(self):
        (row,) = self.rows("--sizes", "100000", "--batched", "2000000000", "--types", "f32")
        self.assertEqual(row["status"], "skipped")

    def test_check_tries_a_named_shape_in_every_layout(self):
        for options in ("--batched 3 --types i32", "--groups 4 --types i32"):
            said = self.gemmlab("check", "--kernels", "cpu_naive", "--sizes", "9x7x20", *options.split())
            self.assertIn("17 right, 0 failed, 0 skipped", said)

    def test_every_class_of_inputs_passes_through_an_epilogue(self):
        options = ("--sizes", "9x7x70", "--types", "f32", "--batched", "3", "--epilogue", "bias+silu")
        said = self.gemmlab("check", "--kernels", "cpu_naive,cpu_blas", *options)
        self.assertIn("104 right, 0 failed, 2 skipped", said)
