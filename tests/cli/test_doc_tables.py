"""`gemmlab plot --markdown`, and the project's own pages against results/reference."""

import re
import shutil

from made_up_results import gemm_row, model, ordinary, write, write_whole_run
from scratch import GEMMLAB, ROOT, ScratchTest

RENEW = "run `make docs`"


class Tables(ScratchTest):
    def table(self, marker, *folders):
        self.write("page.md", f"before\n<!-- table: {marker} -->\nstale\n<!-- end table -->\nafter\n")
        self.call(GEMMLAB, "plot", *(folders or ["card"]), "--markdown", "page.md")
        page = self.read("page.md")
        self.assertRegex(page, r"(?s)^before\n<!-- table: .* -->\n.*\n<!-- end table -->\nafter\n$")
        self.assertNotIn("stale", page)
        return page

    def test_means_are_geometric_and_losses_are_marked(self):
        times = {"best": (1, 32), "cublas": (9, 16), "cublaslt": (8, 17)}
        rows = [
            gemm_row(kernel, size, us[index], (8, 16)[index])
            for index, size in enumerate((16, 32))
            for kernel, us in times.items()
        ]
        write(self.folder / "card/gemm.csv", rows)
        page = self.table("headline")
        self.assertIn("| 16 | 8.00 | 1.00 | 8.00x |\n| 32 | 16.0 | 32.0 | **0.50x** |", page)
        self.assertIn("| geometric mean |  |  | 2.00x |", page)
        self.assertIn("| 32 | **0.50x** |\n| geometric mean | 2.00x |", self.table("types"))

    def test_a_rung_is_set_against_the_fastest_before_it(self):
        rows = [gemm_row(kernel, 2000, us) for kernel, us in (("a", 100), ("b", 400), ("c", 25))]
        write(self.folder / "card/gemm.csv", rows)
        self.assertRegex(self.table("ladder"), r"`b` \| 400 .* 0.25x .*\n.*`c` \| 25.0 .* 4.00x")

    def test_another_file_has_its_own_mean(self):
        write(self.folder / "card/gemm.csv", [gemm_row("best", 16, 1, 100)])
        others = [gemm_row("best", 16, 1, 9), gemm_row("best", (1, 2, 3), 1, 4, name="<b>|*")]
        write(self.folder / "card/other.csv", others)
        page = self.table("shapes file=other worst=1")
        self.assertIn(
            r"| 1x2x3 | &lt;b&gt;\|\* | 1.00 | 4.00x |" + "\n| geometric mean |  |  | 6.00x |", page
        )

    def test_each_table_and_each_card(self):
        write_whole_run(self.folder / "card")
        write_whole_run(self.folder / "slow", slowdown=2)
        for marker, words in (
            ("source", "Measured on Test Card: driver 1.2, CUDA 3.4, cuBLAS 5.6, commit abc."),
            ("times kernels=best card=slow", "| `best` | 2.00 |"),
            ("step kernels=best", "| 784-100-10 | 64 | 22.5 | 9.00 | 2.50x |"),
            ("phases", "| 784-100-10 | 64 | `best` | 9.00 | 3.60 | 0.900 | 4.50 |"),
            ("phases kernels=cpu_blas", "Not measured yet."),
            ("reduce", "| energy i32 | 2^28 | 361 | 360 | 359 | 360 | 2,992 | 89% | 1.00x |"),
            ("train", "| 1 | 0.700 | 90.00% | 90.40% |"),
            ("source card=all", "slow:"),
            ("shapes file=absent", "Not measured yet."),
        ):
            self.assertIn(words, self.table(marker, "card", "slow"))

    def test_classes_of_data_stand_beside_the_uniform_figure(self):
        write(self.folder / "card/gemm.csv", [gemm_row("best", 2000, 80, 340)])
        write(self.folder / "card/ordinary.csv", ordinary())
        self.assertIn("| 2000 | 4.25x | 2.00x | **0.50x** | `softmax_10` |", self.table("headline_data"))
        page = self.table("inputs")
        self.assertIn(
            "| `softmax_10` | **0.50x** | 75% | **0.50x** | 75% |\n| `sparse` | 4.00x | &lt;1% |", page
        )
        self.assertIn("| geometric mean | 2.00x |  | 2.00x |  |\n| lowest | **0.50x** |", page)
        self.assertIn("Not measured yet.", self.table("inputs inputs=hard"))

    def test_8_bit_products_have_a_line_for_each_scaling(self):
        fp8 = {"type": "e4m3", "cache": "rotating"}
        write(self.folder / "card/gemm.csv", [gemm_row("best", 16, 1, 2)])
        write(self.folder / "card/eight_bits.csv", [gemm_row("best", 1000, 2, 8, scaling="tensor", **fp8)])
        blocks = [
            gemm_row("best", *row, scaling="block", **fp8) for row in ((1, 1), (10, 2, 1), (1000, 4, 32))
        ]
        write(self.folder / "card/eight_bits_block.csv", blocks)
        page = self.table("eight_bits")
        self.assertIn("| e4m3 scaled by tensor | 1 |  | 4.00x | 4.00x | 1000 | 1,000 |", page)
        self.assertIn("| e4m3 scaled by block | 3 | 1 | 2.00x | **0.50x** | 10 | 500 |", page)
        self.assertIn("block 2.00x (lowest 0.50x)", " ".join(self.call(GEMMLAB, "plot", "card").split()))
        self.assertIn("8-bit products", self.read("card/report.html"))

    def test_sweeps_of_shapes_are_summed_up(self):
        write(self.folder / "card/decode.csv", model(2))
        write(self.folder / "card/prompt.csv", model(3, first_m=256))
        self.assertIn(
            "| decode | bf16 | rotating | 2 | **0.79x** | **0.50x** | 1x4096x4096:NT (layer 0) |"
            " 1.25x | **0.83x** |\n| prompt |",
            self.table("sweep file=decode,prompt"),
        )
        self.assertIn("| rotating | 2 | 1.25x | 1.25x |", self.table("sweep file=prompt m=257..300"))
        self.assertIn(
            "| Writing tokens (m from 1 to 2) | 2 | **0.79x** | **0.50x** | bf16 1x4096x4096:NT |\n"
            "| Reading a prompt (m from 256 to 258) | 3 | **0.92x** |",
            self.table("models"),
        )
        self.assertIn(
            "take 60.0 us in all on cuBLAS; the fastest strategy for each would save 8.00 us (13%)",
            self.table("workload file=decode"),
        )
        self.assertIn(
            "| `best` | 3 | 1.00x | 67% | 2.50x | 256x4096x4096:NT |",
            self.table("estimates file=prompt cache=rotating"),
        )

    def test_a_bad_marker_changes_nothing(self):
        write(self.folder / "card/gemm.csv", [gemm_row("best", 16, 1)])
        ending = "<!-- end table -->\n"
        for text, words in (
            (f"<!-- table: headlines -->\n{ending}", "choices are"),
            (f"<!-- table: headline sise=2 -->\n{ending}", "sise=2"),
            (f"<!-- table: headline -->\nprose\n<!-- table: types -->\n{ending}", "end table"),
        ):
            self.write("page.md", text)
            self.assertIn(words, self.call(GEMMLAB, "plot", "card", "--markdown", "page.md", status=2))
            self.assertEqual(self.read("page.md"), text)


class ProjectPages(ScratchTest):
    def setUp(self):
        super().setUp()
        self.cards = sorted({path.parent for path in ROOT.glob("results/reference/*/*.csv")})
        self.pages = [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]
        if not self.cards:
            self.skipTest("there are no reference results")

    def test_the_tables_show_the_reference_results(self):
        for page in self.pages:
            if "\n<!-- table: " in page.read_text(encoding="utf-8"):
                with self.subTest(page.name):
                    copy = shutil.copy(page, self.folder)
                    self.call(GEMMLAB, "plot", *self.cards, "--markdown", copy)
                    self.assertEqual(page.read_text(), self.read(page.name), RENEW)
                    self.assertNotIn("Not measured yet.", self.read(page.name))

    def test_the_figures_were_drawn_from_the_reference_results(self):
        """The files themselves differ between versions of gnuplot and matplotlib."""
        files = sorted(str(path.relative_to(ROOT)) for path in self.cards[0].glob("*.csv"))
        self.assertEqual(
            (ROOT / "docs/figures/drawn_from.txt").read_text(), self.call("cksum", *files, cwd=ROOT), RENEW
        )
        for page in self.pages:
            for link in re.findall(r"\]\(([^)]*\.svg)\)", page.read_text(encoding="utf-8")):
                self.assertTrue((page.parent / link).exists(), f"{link}: {RENEW}")
