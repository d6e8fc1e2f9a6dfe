"""`gemmlab check`, with any GPU hidden."""

import re

from scratch import GEMMLAB, ScratchTest


class CheckTest(ScratchTest):
    def check(self, *arguments, status=0):
        return self.call(GEMMLAB, "check", *arguments, status=status, CUDA_VISIBLE_DEVICES="")

    def right_cases(self, *arguments):
        return int(re.search(r"^(\d+) right, 0 failed, 0 skipped$", self.check(*arguments), re.M)[1])

    def test_a_named_shape_is_tried_in_every_layout_and_hard_class(self):
        selection = ("--kernels", "cpu_naive", "--sizes", "9x7x70", "--types")
        self.assertEqual(self.right_cases(*selection, "i32"), 17)
        self.assertEqual(self.right_cases(*selection, "f64"), 18)
        self.assertEqual(self.right_cases(*selection, "f32"), 53)

    def test_inputs_narrow_the_cases(self):
        selection = ("--kernels", "cpu_blas", "--sizes", "20", "--types", "f32", "--inputs")
        self.assertEqual(self.right_cases(*selection, "Wide_A, subnormal"), 2)
        self.assertEqual(self.right_cases(*selection, "hard"), 18)
        self.assertEqual(self.right_cases(*selection, "ordinary"), 18)
        self.assertEqual(self.right_cases(*selection, "ordinary,relu,uniform"), 19)

    def test_ordinary_classes_exist_in_other_types_and_every_transpose(self):
        selection = (
            "--kernels",
            "cpu_naive",
            "--inputs",
            "ordinary",
            "--trans",
            "NN,NT,TN,TT",
            "--types",
            "f64",
        )
        self.assertEqual(self.right_cases(*selection, "--sizes", "1,9x30x7,5x3x70"), 18 * 12)

    def test_a_class_is_tried_on_long_sums(self):
        selection = (
            "--kernels",
            "cpu_naive",
            "--types",
            "f32",
            "--inputs",
            "lognormal",
            "--cpu-budget",
            "1e-3",
        )
        for shard, shape in (("8/10", "1280x1280x4096"), ("10/10", "1280x1280x65536")):
            self.assertIn(f"[1/1] f32 {shape} lognormal", self.check(*selection, "--shard", shard, status=4))

    def test_shards_share_out_the_hard_shapes(self):
        def cases(*options):
            output = self.check("--kernels", "cpu_naive", "--types", "i32", "--cpu-budget", "0.05", *options)
            return int(re.match(r"\[1/(\d+)\]", output)[1])

        whole = cases()
        self.assertGreater(whole, 100)
        self.assertEqual(cases("--shard", "1/2") + cases("--shard", "2/2"), whole)
        self.assertEqual(cases("--no-huge"), whole - 4)

    def test_gpu_strategies_are_skipped_unless_they_are_named(self):
        output = self.check("--sizes", "4", "--types", "f64")
        self.assertRegex(output, r"best +0 of 18")
        self.assertIn("no GPU", output)
        self.assertRegex(" ".join(output.split()), r"no case reached them: [\w, ]*\bbest\b")
        self.assertIn("needs a GPU", self.check("--kernels", "best", status=3))

    def test_variants_that_no_case_reached_are_named(self):
        output = " ".join(self.check("--variants", "--sizes", "4", "--types", "f64").split())
        unreached = re.search(r"no case reached them: (.*?) \d+ right", output)[1].split(", ")
        self.assertIn("mma_sync:1", unreached)
        self.assertNotIn("cpu_naive", unreached)

    def test_a_check_that_skips_every_case_is_inconclusive(self):
        output = self.check("--kernels", "cpu_naive", "--types", "i32", "--sizes", "100000", status=4)
        self.assertIn("nothing was checked", output)

    def test_bad_usage_names_the_value(self):
        self.assertRegex(self.check("--inputs", "wild", status=2), "wild.*wide_a")
        self.assertIn("for f32 alone", self.check("--inputs", "wide", "--types", "i32", status=2))
        self.assertIn("offers", self.check("--kernels", "cpu_blas", "--types", "i32", status=2))
        self.assertIn("--trans", self.check("--trans", "NT", status=2))

    def test_help_lists_the_classes(self):
        self.assertRegex(self.check("--help"), "huge_meets_zero +huge values")
