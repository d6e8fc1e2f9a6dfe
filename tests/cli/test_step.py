"""`gemmlab step` as a user meets it, on the CPU."""

import unittest

from test_train import WithData, gemmlab, rows_of


class Step(unittest.TestCase):
    def test_without_a_gpu_the_cpu_step_is_checked_and_timed(self):
        done = gemmlab("step", "--layers", "30-20-5", "--batch", "1,7,7", "--out", "-")
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = rows_of(done.stdout)
        self.assertEqual(
            [(row["kernel"], row["layers"], row["batch"], row["status"]) for row in rows],
            [
                (kernel, "30-20-5", batch, "ok" if kernel == "cpu_blas" else "skipped")
                for batch in "17"
                for kernel in ("best", "cublas", "cpu_blas")
            ],
        )
        self.assertTrue(float(rows[-1]["time_us"]) > 0 and 0 < float(rows[-1]["error"]) < 1e-5)

    def test_what_is_too_large_is_skipped(self):
        for layers, batch, word in [("1000000,2", 2**24, "bytes"), ("3000,3000,3000,2", 500, "budget")]:
            done = gemmlab(
                "step", "--layers", layers, "--batch", batch, "--kernels", "cpu_naive", "--out", "-"
            )
            (row,) = rows_of(done.stdout)
            self.assertEqual((done.returncode, row["status"]), (0, "skipped"))
            self.assertIn(word, row["note"])

    def test_exit_statuses(self):
        for status, *arguments in [
            (2, "--layers", "10,1"),
            (2, "--batch", "12x"),
            (2, "--kernels", "nonesuch"),
            (3, "--kernels", "best", "--batch", "1"),
        ]:
            self.assertEqual(gemmlab("step", *arguments).returncode, status, arguments)


class OnRealData(WithData):
    def step(self, *arguments):
        return gemmlab(
            "step",
            "--data",
            self.data,
            "--layers",
            "9,8,3",
            "--kernels",
            "cpu_blas",
            "--out",
            "-",
            *arguments,
        )

    def rows(self, *arguments):
        done = self.step(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return rows_of(done.stdout)

    def test_rows_name_their_data_and_training(self):
        rows = self.rows("--batch", "7,500", "--epochs", "0,20")
        self.assertEqual(
            [(row["inputs"], row["batch"], row["status"]) for row in rows],
            [(f"data $(x):{epochs}", batch, "ok") for epochs in (0, 20) for batch in ("7", "500")],
        )
        self.assertEqual(len({row["error"] for row in rows}), 4)
        (row,) = rows_of(
            gemmlab("step", "--layers", "9,3", "--batch", 2, "--kernels", "cpu_blas", "--out", "-").stdout
        )
        self.assertEqual(row["inputs"], "uniform")

    def test_a_network_that_is_sure_of_a_sample_passes_the_check(self):
        rows = self.rows("--layers", "9,200,200,3", "--batch", "1,2", "--epochs", 300)
        self.assertEqual([row["status"] for row in rows], ["ok"] * 4)

    def test_gradients_are_products(self):
        rows = self.rows("--batch", 50, "--gradients")
        self.assertEqual(
            [[row[name] for name in ("m", "n", "k", "trans", "inputs", "status")] for row in rows],
            [
                ["9", "8", "50", "TN", "data $(x):5:layer1", "ok"],
                ["8", "3", "50", "TN", "data $(x):5:layer2", "ok"],
            ],
        )
        for row in rows:
            self.assertTrue(0 < float(row["score"]) < 16 and 0 < float(row["error"]) < 1e-6, row)

    def test_bad_usage(self):
        self.assert_fails(self.step("--layers", "10,3"), 2, "10 pixels")
        self.assert_fails(self.step("--layers", "9,2"), 2, "labels from 0 to 1")
        self.assert_fails(self.step("--layers", "9,3", "--gradients"), 2, "one network")
        self.assert_fails(self.step("--epochs", "-1"), 2, "--epochs")
        self.assert_fails(gemmlab("step", "--gradients"), 2, "--data")
