"""The two promises: programs written for release 0.1.0 keep working, and its files keep opening."""

import csv
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

from scratch import GEMMLAB, ROOT, ScratchTest
from test_train import bars

RELEASE = ROOT / "tests/fixtures/0.1.0"
BUILD = Path(GEMMLAB).parent
NVCC = os.environ.get("NVCC", "nvcc")
HEADERS = {"released": RELEASE, "today": ROOT / "kernels"}
LINK = (f"-L{BUILD}", "-lgemmlab", "-Xlinker", f"-rpath={BUILD}")


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text())))


def words_by_first(text):
    lines = (line.replace(",", " ").split() for line in text.splitlines())
    found = {}
    for first, *rest in filter(None, lines):
        found.setdefault(first, set()).update(rest)
    return found


class Programs(ScratchTest):
    def test_a_c_program_sees_the_same_structs_and_constants_through_either_header(self):
        outputs = []
        for name, folder in HEADERS.items():
            self.call(
                "cc",
                "-std=c11",
                "-Wall",
                "-Werror",
                f"-I{folder}",
                ROOT / "tests/cli/released_program.c",
                "-o",
                name,
                *LINK,
            )
            outputs.append(self.call(f"./{name}"))
        self.assertEqual(*outputs)
        self.assertIn(
            "f32:4 f64:8 i32:4 tf32:4 f16:2 bf16:2 \n126 148 by mine:1, by-hand\nbest_fma offers 1\n",
            outputs[0],
        )

    def test_every_function_keeps_its_prototype_and_is_exported(self):
        header = (RELEASE / "gemmlab.h").read_text()
        found = re.findall(r"^(\w[\w *]*\b(gemmlab_\w+)\([^;]*;)", header, re.M)
        self.assertEqual(len(found), 14)
        prototypes, names = zip(*found, strict=True)
        uses = f"void *functions[] = {{{', '.join(names)}}};\nint main(void) {{ return 0; }}\n"
        self.write("uses.c", "\n".join(("#include <gemmlab.h>", *prototypes, uses)))
        self.call("cc", f"-I{HEADERS['today']}", "uses.c", *LINK)
        self.assertIn("libgemmlab.so.0", self.call("readelf", "-d", "a.out"))

    def test_the_examples_build_against_either_header(self):
        for name, folder in HEADERS.items():
            with self.subTest(name):
                self.call(NVCC, "-cudart=shared", f"-I{folder}", RELEASE / "multiply.c", *LINK)
                self.call(NVCC, "-std=c++20", "-c", f"-I{folder}", RELEASE / "descriptor_kernel.cu")
        self.call(NVCC, "-std=c++20", "-c", RELEASE / "plain_kernel.cu")  # it includes neither

    def test_every_command_keeps_its_options(self):
        for command, options in words_by_first((RELEASE / "options.txt").read_text()).items():
            offered = re.findall(r"--[a-z-]+", self.call(GEMMLAB, command, "--help"))
            self.assertEqual(options - {*offered, "--help"}, set(), command)

    def test_every_strategy_keeps_its_name_and_types(self):
        listed = words_by_first(self.call(GEMMLAB, "list"))
        for name, types in words_by_first((RELEASE / "strategies.txt").read_text()).items():
            self.assertLessEqual(types, listed[name], name)


class Files(ScratchTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(RELEASE / "results", self.folder / "old")
        (self.folder / "data").mkdir()
        for name, count in (("train", 200), ("t10k", 50)):
            for part, content in zip(("images-idx3", "labels-idx1"), bars(count, count), strict=True):
                (self.folder / f"data/{name}-{part}-ubyte").write_bytes(content)

    def assert_keeps_columns(self, released, name):
        self.assertEqual(set(rows_of(released)[0]) - set(rows_of(self.folder / name)[0]), set(), name)

    def test_compare_reads_every_row_with_its_time(self):
        self.call(GEMMLAB, "compare", "old", "old", "--out", "compared.csv")
        self.assert_keeps_columns(RELEASE / "compared.csv", "compared.csv")
        then, now = (
            sorted((row["row"], row["outcome"], row["base_us"]) for row in rows_of(folder / "compared.csv"))
            for folder in (RELEASE, self.folder)
        )
        self.assertEqual(now, then)
        self.assertIn("2 fine", self.call(GEMMLAB, "compare", *[RELEASE / "hard_inputs.csv"] * 2))

    def test_todays_rows_keep_the_columns_and_match_the_released_rows(self):
        for name, command in {
            "gemm.csv": "run --kernels cpu_naive --types f32 --sizes 16",
            "step.csv": "step --kernels cpu_blas --layers 784,100,10 --batch 1",
            "reduce.csv": "reduce --kernels cpu_loop --types f32 --ops sum --sizes 16",
        }.items():
            with self.subTest(name):
                self.call(GEMMLAB, *command.split(), "--cache", "warm", "--out", name)
                self.assert_keeps_columns(self.folder / "old" / name, name)
                header, *lines = self.read(f"old/{name}").splitlines(keepends=True)
                self.write("base.csv", header + next(line for line in lines if line.startswith("cpu_")))
                compare = (GEMMLAB, "compare", "base.csv", name, "--allow-other-card", "--out", "pairs.csv")
                subprocess.run(compare, cwd=self.folder, capture_output=True)  # either side may be faster
                (pair,) = rows_of(self.folder / "pairs.csv")
                self.assertTrue(pair["base_us"] and pair["new_us"], pair)

    def test_the_tables_show_every_kind_of_file(self):
        figures = {"times": "90.2", "step": "6.74", "phases": "1.57", "reduce": "2.72", "train": "0.293"}
        self.write("page.md", "".join(f"<!-- table: {name} -->\n<!-- end table -->\n" for name in figures))
        self.call(GEMMLAB, "plot", "old", "--markdown", "page.md")
        for figure, table in zip(
            figures.values(), self.read("page.md").split("<!-- end table -->"), strict=False
        ):
            self.assertIn(figure, table)

    def test_the_weights_load_to_the_last_bit(self):
        options = ("--cpu", "--epochs", "0", "--save", "weights.txt", "--out", "train.csv")
        self.call(GEMMLAB, "train", "--data", "data", "--load", RELEASE / "weights.txt", *options)
        numbers = re.compile(r"-?\d\.\d+(?:e-\d+)?")
        self.assertEqual(
            numbers.findall(self.read("weights.txt")), numbers.findall((RELEASE / "weights.txt").read_text())
        )
        self.assertAlmostEqual(float(rows_of(self.folder / "train.csv")[0]["loss"]), 0.532556, places=5)
        self.assert_keeps_columns(self.folder / "old/train.csv", "train.csv")
