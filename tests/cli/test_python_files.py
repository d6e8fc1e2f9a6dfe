"""How Python files are found, imported and read, with a stand-in for PyTorch and no GPU."""

import os
import shutil
import sys

from scratch import GEMMLAB, ROOT, ScratchTest

STAND_INS = ROOT / "tests/support/stand_ins"
GOOD = "def gemm_bf16(a, b):\n    return a @ b\n"


class PythonFileTest(ScratchTest):
    def read_as(self, source, *options, status=3, **environment):
        self.write("my kernels/mine.py", source)
        settings = {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(STAND_INS), "PYTHONDONTWRITEBYTECODE": "1"}
        command = GEMMLAB, "run", "--kernel-file", "my kernels/mine.py", *options
        return self.call(*command, status=status, **settings | environment)

    def test_a_virtual_environment_on_the_path_supplies_the_packages(self):
        self.call(sys.executable, "-m", "venv", "--without-pip", "env")
        environment = {"PATH": f"{self.folder}/env/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
        self.assertRegex(self.read_as(GOOD, **environment), "needs PyTorch, .*/env/bin/python3 .*No module")
        shutil.copy(STAND_INS / "torch.py", next(self.folder.glob("env/lib/*/site-packages")))
        text = self.read_as(GOOD, **environment)
        self.assertIn("/env/bin/python3 and PyTorch stand-in\n  gemm_bf16(a, b) returns C, bf16", text)
        self.assertIn("needs a GPU", text)

    def test_what_the_machine_lacks_is_named(self):
        self.assertIn("none on the PATH", self.read_as(GOOD, PATH=str(self.folder)))
        self.assertIn("built without CUDA", self.read_as(GOOD, STAND_IN_HAS_NO_CUDA="1"))
        self.assertIn("No module named 'absent'", self.read_as("import absent\n"))

    def test_the_file_is_a_module_that_finds_its_neighbours(self):
        self.write("my kernels/beside.py", "def matmul(a, b, c):\n    pass\n")
        source = "from beside import matmul\nif __name__ == '__main__':\n    raise SystemExit\n"
        self.assertIn(
            "matmul(a, b, c) fills c, f16", self.read_as(source, "--entry", "matmul", "--types", "half")
        )
        self.assertIn("--entry matmul", self.read_as(source, status=2))

    def test_a_plain_file_is_imported_once_and_any_other_is_still_understood(self):
        self.assertEqual(self.read_as("print('here')\n" + GOOD).count("here\n"), 1)
        for more in "gemm_f16 = gemm_bf16\n", "globals()['gemm_' + 'f16'] = gemm_bf16\n":
            self.write("mine.py", GOOD + more)
            check = GEMMLAB, "check", "--kernel-file", "mine.py", "--types", "f16"
            text = self.call(*check, status=3, CUDA_VISIBLE_DEVICES="", PYTHONPATH=str(STAND_INS))
            self.assertIn("gemm_f16(a, b) returns C", text)

    def test_a_bad_file_is_explained(self):
        for source, words in (
            ("\n1 / 0\n", 'mine.py", line 2, in <module>\n    1 / 0'),
            ("def gemm_f32(a b):\n", "SyntaxError"),
            ("def gemm_f32(m, n, k, a): pass\n", "gemm_f32 takes (m, n, k, a); it must take (a, b, c)"),
            ("gemm_f32 = 1\n", "not a function"),
            (GOOD + "gemm_multiples = 16\n", "three whole numbers"),
        ):
            self.assertIn(words, self.read_as(source, status=2))
        self.assertIn("for CUDA files", self.read_as(GOOD, "--grid", "m", status=2))
