"""`gemmlab plot`: the figures, the page and the text curves."""

import base64
import html
import json
import re
import shutil
import sys
from xml.etree import ElementTree

from made_up_results import epochs, gemm_row, sweep, write, write_whole_run
from scratch import GEMMLAB, ScratchTest

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
FEW = {"flat_naive": (2, 6800), "best": (1, 200000), "cublas": (2.5, 47000)}
ODD_NAMES = ["<b>x</b>", 'a"b,c', "$(touch made)", "`touch made`", "=1+1", "_a^b$\\c$", "it's #1", "w" * 90]

# Lists the pairs of labels that touch, the labels outside their figure, and the images that did not load.
INSPECTION = """<script>onload = () => {
  const images = document.images.length;
  const faults = [...document.images].filter(image => !image.naturalWidth).map(image => image.alt);
  for (const figure of document.querySelectorAll("svg")) {
    const edge = figure.getBoundingClientRect();
    const labels = [...figure.querySelectorAll("text")].filter(label => label.textContent.trim())
      .map(label => [label.textContent.trim(), label.getBoundingClientRect()]);
    labels.forEach(([text, a], index) => {
      if (Math.max(edge.left - a.left, a.right - edge.right, edge.top - a.top, a.bottom - edge.bottom) > 1)
        faults.push(`${figure.parentNode.id}: ${text} is cut off`);
      for (const [other, b] of labels.slice(index + 1))
        if (a.left < b.right && b.left < a.right && a.top < b.bottom - 1 && b.top < a.bottom - 1)
          faults.push(`${figure.parentNode.id}: ${text} meets ${other}`);
    });
  }
  document.body.textContent = JSON.stringify({faults, images});
}</script>"""


class PlotTest(ScratchTest):
    def plot(self, *arguments, status=0, **environment):
        return self.call(GEMMLAB, "plot", *arguments, status=status, **environment)

    def page_text(self, folder="run"):
        page = re.sub(r"<style>.*</style>", "", self.read(f"{folder}/report.html"), flags=re.S)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())

    def labels(self, figure):
        texts = ElementTree.parse(self.folder / f"run/figures/{figure}.svg").iterfind(".//{*}text")
        return ["".join(text.itertext()).strip() for text in texts]

    def figures(self):
        return {path.stem for path in self.folder.glob("run/figures/*.svg")}

    def assert_well_laid_out(self):
        """Loads the page in a browser, with a copy of each figure in it whose labels a script can measure."""
        if not BROWSER:
            self.skipTest("Chromium is not installed")
        copies = [
            f'<div id="{name}"><svg' + self.read(f"run/figures/{name}.svg").partition("<svg")[2] + "</div>"
            for name in self.figures()
        ]
        page = self.read("run/report.html").replace("</body>", "".join(copies) + INSPECTION + "</body>")
        address = self.write("inspected.html", page).as_uri()
        settings = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        dom = self.call(BROWSER, *settings, f"--user-data-dir={self.folder}/browser", "--dump-dom", address)
        found = json.loads(html.unescape(re.search(r"<body>(\{.*\})", dom)[1]))
        self.assertEqual(found, {"faults": [], "images": len(copies)})


class Page(PlotTest):
    def test_a_whole_run(self):
        write_whole_run(self.folder / "run")
        self.plot("run")
        curves = {f"gemm_f32_warm_{metric}" for metric in ("time", "gflops", "ratio")}
        others = {
            "ladder",
            "heat_map_warm",
            "roofline",
            "error_against_speed",
            "step",
            "train",
            "reduce",
            "reduce_ratio",
        }
        self.assertEqual(self.figures(), curves | others)
        for figure in self.figures():
            self.assertIn("Test Card", self.labels(figure))
            self.assertEqual((self.folder / f"run/figures/{figure}.png").read_bytes()[1:4], b"PNG")
        self.assertIn("f32, warm cache: speed", self.labels("gemm_f32_warm_gflops"))
        for figure in ("gemm_f32_warm_time", "roofline", "step", "reduce"):
            drawing = self.read(f"run/figures/{figure}.svg").replace(" ", "")
            self.assertRegex(drawing, r"#d55e00|rgb\(213,94,0\)", "best keeps its colour")

        text = self.page_text()
        for words in (
            "Test Card 1.2 3.4 5.6 abc",
            "2000 best 81.0 us, 4.23x",
            "784-100-10 64 cublas 22.5 9.00 2.25 11.2",
            "wrong gemm mine f32 1000 warm C[999][0] was never written",
            "skipped gemm wgmma f32 16 warm f32 is not among its types",
        ):
            self.assertIn(words, text)
        page = self.read("run/report.html")
        self.assertEqual({link[:5] for link in re.findall(r'src="([^"]*)"', page)}, {"data:"})
        self.assertIn(base64.b64encode((self.folder / "run/figures/step.svg").read_bytes()).decode(), page)
        self.assert_well_laid_out()

    def test_names_stay_text(self):
        rows = [gemm_row(name, size, 5 + i, 9) for i, name in enumerate(ODD_NAMES) for size in (64, 128)]
        rows.append(gemm_row("bad", 64, "", status="crashed", note="<script>alert(1)</script>"))
        write(self.folder / "run/gemm.csv", rows)
        self.plot("run")
        self.assertNotRegex(self.read("run/report.html"), "<b>|<script")
        for name in [*ODD_NAMES, "<script>alert(1)</script>"]:
            self.assertIn(name, self.page_text())
        for name in ODD_NAMES[:-1]:
            self.assertIn(name, self.labels("roofline"))
            self.assertIn(name.replace('"', "″").replace("\\", "∖"), self.labels("gemm_f32_warm_time"))
        self.assert_well_laid_out()

    def test_two_runs_are_compared(self):
        write(self.folder / "run/gemm.csv", sweep(FEW, (64, 128)))
        write(self.folder / "slower/gemm.csv", sweep(FEW, (64, 128, 256), slowdown=1.25))
        self.plot("run", "slower")
        self.assertIn("flat_naive 0.80x best 0.80x cublas 0.80x", self.page_text())
        self.assertLessEqual({"run", "slower"}, set(self.labels("compare_gemm_f32_warm_gflops")))
        self.assertIn("run2_gemm_f32_warm_time", self.figures())
        self.assert_well_laid_out()

    def test_many_odd_shapes(self):
        shapes = [(8388609 - m, m, 500000) for m in range(1, 400)]
        write(
            self.folder / "run/mine.csv", [gemm_row("best", shape, 1e5, 2e5, trans="NT") for shape in shapes]
        )
        self.plot("run")
        self.assertIn("8388608x1x500000:NT", self.page_text())
        self.assertIn("more rows are in the CSV files", self.page_text())
        self.assertIn("shapes_f32_warm_ratio", self.figures())
        self.assert_well_laid_out()

    def test_one_cpu_row_of_an_unfinished_run(self):
        rows = [gemm_row("cpu_naive", 16, 3), gemm_row("best", 16, "", status="skipped", note="no GPU")]
        write(self.folder / "run/gemm.csv.partial", rows)
        self.write("run/shapes.csv", "m,n,k\n1,2,3\n")
        self.assertIn("did not finish", self.plot("run"))
        self.assertEqual(
            self.figures(), {"gemm_f32_warm_time", "gemm_f32_warm_gflops", "error_against_speed"}
        )
        self.assertIn("no GPU", self.page_text())

    def test_a_file_with_no_rows(self):
        self.write("run/gemm.csv", "kernel,type,m,n,k,status,time_us\n")
        self.plot("run", "--out", "elsewhere")
        self.assertIn("no rows", self.page_text("elsewhere"))


class Terminal(PlotTest):
    def test_curves_are_printed_and_nothing_is_written(self):
        write(self.folder / "run/gemm.csv", sweep(FEW))
        text = self.plot("run", "--terminal", COLUMNS="72")
        self.assertRegex(text, r"(?s)f32, warm cache: speed \(Test Card\).*A flat_naive.*B best.*2000")
        self.assertLessEqual(max(map(len, text.splitlines())), 72)
        self.assertEqual([path.name for path in (self.folder / "run").iterdir()], ["gemm.csv"])

    def test_shards_and_resaved_files_give_the_same_curves(self):
        write(self.folder / "run/gemm.csv", sweep(FEW, (16, 64, 256)))
        write(self.folder / "shards/1.csv", sweep(FEW, (16, 256)))
        write(self.folder / "shards/2.csv", sweep(FEW, (64,)))
        resaved = self.read("run/gemm.csv").replace(",", ";").replace(".", ",").replace("time_us", "Time_US")
        self.write("resaved/GEMM.CSV", "\ufeffMy results\n\n" + resaved.replace("\n", "\r\n\r\n"))
        expected = self.plot("run", "--terminal")
        for paths in (["shards"], ["shards/2.csv", "shards/1.csv"], ["resaved"]):
            self.assertEqual(self.plot(*paths, "--terminal"), expected)


class Failures(PlotTest):
    def only(self, *tools):
        """A PATH with just these."""
        folder = self.folder / "_".join(["bin", *tools])
        folder.mkdir()
        for tool in tools:
            program = sys.executable if tool == "python3" else shutil.which(tool)
            self.write(folder / tool, f'#!/bin/sh\nexec "{program}" "$@"\n')
        return str(folder)

    def test_a_missing_tool_is_named_and_the_rest_is_drawn(self):
        write(self.folder / "run/gemm.csv", [gemm_row("cpu_naive", 16, 3)])
        self.assertIn("apt install python3", self.plot("run", status=3, PATH=self.only()))
        self.assertIn("apt install gnuplot", self.plot("run", status=3, PATH=self.only("python3")))
        self.assertEqual(self.figures(), {"error_against_speed"})
        self.write("hidden/matplotlib.py", "raise ImportError('not here')")
        self.assertIn("install python3-matplotlib", self.plot("run", status=3, PYTHONPATH="hidden"))
        self.assertIn("gemm_f32_warm_time", self.figures())
        self.assertIn("cpu_naive", self.page_text())

    def test_bad_input_is_named_and_the_old_page_stays(self):
        self.write("run/report.html", "old")
        self.assertIn("holds no results", self.plot("run", status=2))
        self.assertIn("nowhere", self.plot("nowhere", status=2))
        self.assertIn("needs a folder", self.plot(status=2))
        self.assertIn("only one", self.plot("run", "--terminal", "--out", "x", status=2))
        for column, cell in (
            ("time_us", "fast"),
            ("time_us", ""),
            ("status", "good"),
            ("gflops", "inf"),
            ("trans", "TO"),
        ):
            write(self.folder / "run/gemm.csv", [gemm_row("best", 16, 1) | {column: cell}])
            self.assertIn(f"gemm.csv:2: {column} is '{cell}'", self.plot("run", status=2))
        self.assertEqual(self.read("run/report.html"), "old")

    def test_a_folder_that_cannot_be_written(self):
        write(self.folder / "run/train.csv", epochs())
        self.write("taken", "a file")
        self.assertIn("taken", self.plot("run", "--out", "taken", status=3))
