"""What the report concludes, and the figures and tables that carry it."""

import fcntl
import os
import re

import test_plot
from made_up_results import EVERY_STRATEGY, gemm_row, model, ordinary, sweep, write, write_whole_run
from scratch import ROOT

FEW = {"best": (1, 200000), "cublas": (2.5, 47000)}


class Opening(test_plot.PlotTest):
    def test_conclusions_come_first_and_then_the_ladder(self):
        write_whole_run(self.folder / "run")
        write(self.folder / "run/ordinary.csv", ordinary())
        gradient = {"inputs": "mnist:5:layer1", "name": "layer 1"}
        write(self.folder / "run/gradients.csv", [gemm_row("best", (784, 100, 4096), 5, 9, **gradient)])
        printed = self.plot("run", COLUMNS="80")
        self.assertLessEqual(len(printed.splitlines()), 24)
        self.assertLessEqual(max(map(len, printed.splitlines())), 80)
        opening = self.page_text().partition("The ladder")[0]
        for words in (
            "FAILED: 1 row of mine",
            "in the mean of 10 sizes, from 2.00x at 16 to 4.23x at 2000",
            "3 kinds of ordinary data in f32 at 2000, best has 2.00x in the mean,"
            " and 0.50x at worst (softmax_10)",
            "climbs from 0.250 TFLOP/s (tree_reduce) to 198 (best); cublas reaches 46.7",
        ):
            self.assertIn(words, opening)
            self.assertIn(words, " ".join(printed.split()))
        self.assertRegex(re.search('<img alt="(.*?)"', self.read("run/report.html"))[1], "^The ladder")
        rungs = [label for label in self.labels("ladder") if label in EVERY_STRATEGY]
        self.assertEqual(
            rungs[:5], ["pointer_naive", "flat_naive", "shared_tiled", "product_buffer", "tree_reduce"]
        )
        self.assertEqual(rungs[-2:], ["cublas", "best"])
        self.assertLessEqual({"uniform", "softmax_10", "0.50x, 75% fell back"}, set(self.labels("inputs")))
        self.assertFalse([name for name in self.figures() if "relu" in name])
        self.assertIn("TFLOP/s", self.labels("gemm_f32_warm_gflops"))
        for figure in self.figures():
            self.assertFalse([text for text in self.labels(figure) if re.fullmatch(r"[\d.]+[kMG]", text)])
        self.assert_well_laid_out()

    def test_a_model_leads_with_where_its_time_goes_and_keeps_its_worst_shape(self):
        write(self.folder / "run/model.csv", model(60))
        self.assertIn("its lowest is 0.50x, on 1x4096x4096:NT (layer 0)", self.plot("run"))
        self.assertRegex(
            self.page_text(),
            r"layer 59 1.20 ms 3.3% 80% best \(wgmma\) 240 us 1.25x 60x4096x4096:NT 2",
        )
        self.assertLessEqual({"layer 59", "layer 0", "40.0 us, 0.50x"}, set(self.labels("workload")))
        self.assertIn("1x4096x4096:NT", self.labels("heat_map_rotating"))
        self.assertLessEqual({"predicted", "measured"}, set(self.labels("estimates")))
        self.assert_well_laid_out()

    def test_the_winner_and_the_means_are_like_for_like(self):
        rows = [
            gemm_row(kernel, size, us, 8, choice=choice)
            for size, times in ((64, (1.01, 1, 1.02)), (128, (2.01, 2.02, 2)), (256, (4, None, None)))
            for (kernel, choice), us in zip(
                (("best", "small:1"), ("small", "small:1"), ("best_fma", "small:1")), times, strict=True
            )
            if us
        ]
        rows.append(gemm_row("flat_naive", 64, 16, 8, clock_mhz=345, rated_mhz=1980, throttled=9))
        write(self.folder / "run/gemm.csv", rows)
        self.assertIn("figures do not count", self.plot("run"))
        text = self.page_text()
        self.assertIn("64 best (small) 1.01 us, 7.92x 128 best (small)", text)
        self.assertIn("2.00x 4.00 us 3.98x small 8.00x 1.00 us 3.96x 2.02 us best_fma", text)


class Styles(test_plot.PlotTest):
    def ask(self, expression):
        script = (
            f"from styles import *\nnames = [*STYLES, *'abcdefgh']\nassign_styles(names)\nprint({expression})"
        )
        return self.call("python3", "-Bc", script, PYTHONPATH=str(ROOT / "plots")).strip()

    def test_a_panel_has_six_lines_at_most_and_none_is_lost(self):
        self.assertEqual(self.ask("max(map(len, families(names).values()))"), "6")
        self.assertEqual(self.ask("set(names) == set(sum(families(names).values(), []))"), "True")

    def test_no_colour_has_two_meanings(self):
        colours = "[STYLES[name].colour for name in BUILT_IN] + [*SPARE_COLOURS]"
        colours += " + list({ratio_colours(step / 100)[0] for step in range(400)})"
        self.assertEqual(self.ask(f"len({colours}) - len(set({colours}))"), "0")


class Refusals(test_plot.PlotTest):
    def test_a_number_that_no_axis_reaches(self):
        for column, cell in (
            ("time_us", "1e308"),
            ("time_us", "1e-320"),
            ("gflops", "1e308"),
            ("vs_cublas", "1e-308"),
        ):
            write(self.folder / "run/gemm.csv", [gemm_row("best", 16, 1) | {column: cell}])
            self.assertIn(f"gemm.csv:2: {column} is '{cell}'", self.plot("run", status=2))
        write(self.folder / "run/gemm.csv", [gemm_row("best", 16, 1, error=1e308)])
        self.write("run/train.csv", "epoch,loss\n1,0.5\n2,1.7e308\n")
        self.plot("run", "--terminal")

    def test_a_folder_that_another_plot_is_writing(self):
        write(self.folder / "run/gemm.csv", sweep(FEW, (16,)))
        other = os.open(self.folder / "run", os.O_RDONLY)
        self.addCleanup(os.close, other)
        fcntl.flock(other, fcntl.LOCK_EX)
        self.assertIn("another gemmlab plot is writing there", self.plot("run", status=3))
        self.assertEqual(self.figures(), set())

    def test_a_page_keeps_its_mode(self):
        write(self.folder / "run/gemm.csv", sweep(FEW, (16,)))
        page = self.write("page.md", "<!-- table: source -->\n<!-- end table -->\n")
        page.chmod(0o600)
        self.plot("run", "--markdown", "page.md")
        self.assertEqual(page.stat().st_mode & 0o777, 0o600)
