"""gemmlab exec with no GPU: the programs in tests/dropin call a stand-in cuBLAS, and a stand-in card."""

import re
import shutil
import signal
import sys
from pathlib import Path

from scratch import GEMMLAB, ScratchTest

BUILD = Path(GEMMLAB).parent
STAND_INS = BUILD / "tests/dropin"
LIBRARY = "libgemmlab_cublas.so"


def client(function, library="gemm_client_13.so", then=""):
    """Python loads the client, and with it cuBLAS, locally."""
    return [
        sys.executable,
        "-c",
        f"import ctypes, os; ctypes.CDLL({str(STAND_INS / library)!r}).{function}(); {then}",
    ]


class StandInTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.program = self.install("prefix")

    def install(self, prefix):
        (self.folder / prefix / "bin").mkdir(parents=True)
        (self.folder / prefix / "lib").symlink_to(STAND_INS / "lib")
        return shutil.copy(GEMMLAB, self.folder / prefix / "bin")

    def execute(self, command, *options, **more):
        return self.call(self.program, "exec", *options, "--", *command, **more)

    def passed_on(self, said):
        return {
            why: int(count) for count, why in re.findall(r"passed on (\d+) calls? \(.*?\): (\S+ \S+)", said)
        }

    def test_every_entry_point(self):
        for major in (12, 13):
            said = self.execute(client("every_entry_is_translated", f"gemm_client_{major}.so"), "--take-all")
            self.assertIn("took 480 of 960 calls, with 50.0% of the arithmetic", said)
            self.assertIn("passed on 480 calls (50.0%): pedantic mode", said)

    def test_calls_that_go_to_cublas(self):
        said = self.execute(client("doubtful_calls_are_passed_on"), "--take-all")
        wanted = {
            "the arguments": 13,
            "there is": 3,
            "alpha and": 1,
            "an attribute": 1,
            "pedantic mode,": 5,
            "gemmlab lacks": 4,
        }
        self.assertEqual(self.passed_on(said), wanted)

    def test_matmul(self):
        said = self.execute(
            client("every_layout_and_epilogue_is_translated", "matmul_client.so"), "--take-all"
        )
        self.assertIn("took 1152 of 1536 calls", said)
        said = self.execute(client("doubtful_matmuls_are_passed_on", "matmul_client.so"), "--take-all")
        self.assertRegex(said, r"passed on 9 calls .*: an attribute is set")
        self.assertRegex(said, r"passed on 3 calls .*: gemmlab lacks this epilogue")
        self.assertRegex(said, r"passed on 2 calls .*: C is read from one matrix")

    def test_8_bit_matmul(self):
        said = self.execute(client("eight_bit_matmuls_are_translated", "matmul_client.so"), "--take-all")
        self.assertRegex(said, r"took (\d+) of \1 calls")
        said = self.execute(client("doubtful_8_bit_matmuls_are_passed_on", "matmul_client.so"), "--take-all")
        self.assertIn("took 0 of", said)

    def test_precision(self):
        self.execute(client("tf32_is_used_where_allowed"))
        self.execute(client("tf32_is_used_where_allowed"), NVIDIA_TF32_OVERRIDE="0")
        self.assertEqual(self.execute(client("one_product"), "--quiet"), "by best\n")
        self.assertEqual(self.execute(client("one_product"), "--quiet", "--fma"), "by best_fma\n")

    def test_only_gains_are_taken(self):
        self.assertIn("took 7 of 13 calls", self.execute(client("only_gains_are_taken")))
        self.assertIn("took 1 of 13 calls", self.execute(client("only_gains_are_taken"), IS_AMPERE="1"))

    def test_failures(self):
        self.assertRegex(
            self.execute(client("a_failed_launch_is_never_hidden")), "2 calls .*: gemmlab failed"
        )

    def test_memory(self):
        self.assertRegex(self.execute(client("plans_and_memory_are_bounded")), "1 call .*: there is no room")
        self.execute(client("memory_is_at_most_100_mib"), "--memory", "100")

    def test_graphs(self):
        self.assertIn("took 6 of 7 calls", self.execute(client("graphs_keep_workspaces_of_their_own")))

    def test_threads(self):
        self.assertIn("took 3841 of 7681 calls", self.execute(client("many_threads"), "--take-all"))

    def test_compare(self):
        said = self.execute(client("first_calls_are_compared"), "--compare")
        rows = [line.split(None, 3) for line in said.split("product\n")[1].splitlines()]
        self.assertEqual(
            rows,
            [["0", "1000.0", "1000.0", "f16 3x5x4 (batch 2)"], ["0.25", "1000.0", "1000.0", "f32 3x5x4"]],
        )

    def test_cublas_calling_itself(self):
        self.assertIn("saw no product", self.execute(client("calls_inside_cublas_are_left_alone")))

    def test_children_are_counted_and_a_crash_loses_nothing(self):
        child = f"os.chdir('/'); os.spawnv(os.P_WAIT, {sys.executable!r}, {client('one_product')!r})"
        command = client("one_product", then=f"{child}; os.kill(os.getpid(), 9)")
        self.assertIn("took 2 of 2 calls", self.execute(command, status=128 + signal.SIGKILL, TMPDIR="."))
        self.assertFalse(list(self.folder.glob("gemmlab-*")))

    def test_preloaded_by_hand(self):
        preload = str(STAND_INS / "lib" / LIBRARY)
        for words, outcome in {
            "": "best",
            "compare, FMA": "best_fma",
            "off": "cuBLAS 13",
            "fam": "cuBLAS 13",
            "memory=x": "cuBLAS 13",
        }.items():
            self.assertEqual(
                self.call(*client("one_product"), LD_PRELOAD=preload, GEMMLAB_EXEC=words), f"by {outcome}\n"
            )
        recorded = self.call(
            GEMMLAB, "record", "--out", "x.csv", "--", *client("one_product"), LD_PRELOAD=preload
        )
        self.assertIn("by cuBLAS 13", recorded)

    def test_a_prefix_with_a_space(self):
        self.program = self.install("my prefix")
        self.assertIn("took 1 of 1 call,", self.execute(client("one_product")))
        self.assertIn("a space or a colon", self.execute(["true"], status=3, TMPDIR="my prefix"))

    def test_a_missing_library(self):
        (self.folder / "prefix/lib").unlink()
        self.assertIn("cannot preload", self.execute(["touch", "ran"], status=3))
        self.assertFalse((self.folder / "ran").exists())


class RealLibraryTest(ScratchTest):
    def execute(self, *words, **more):
        return self.call(GEMMLAB, "exec", *words, CUDA_VISIBLE_DEVICES="", **more)

    def test_each_call_goes_to_its_own_cublas(self):
        also = f"ctypes.CDLL({str(STAND_INS / 'gemm_client_12.so')!r}).one_product()"
        said = self.execute("--", *client("one_product", then=also))
        self.assertIn("by cuBLAS 13\nby cuBLAS 12\n", said)
        self.assertIn("passed on 2 calls (100.0%): this build cannot use the card", said)

    def test_it_loads_and_offers_nothing_else(self):
        mapped = self.execute("--quiet", "--", "cat", "/proc/self/maps")
        self.assertIn(LIBRARY, mapped)
        self.assertNotRegex(mapped, r"/(libcublas|libcuda|libstdc\+\+|libgomp)")
        symbols = self.call("nm", "-D", "--defined-only", BUILD / LIBRARY)
        functions = re.findall(r" [^A] (\S+)", symbols)
        self.assertEqual(len(functions), 2 * 19)
        for function in functions:
            self.assertRegex(function, r"^cublas\w+@libcublas(Lt)?\.so\.1[23]$")

    def test_the_command_is_left_as_it_is(self):
        script = 'echo "$1 $LD_PRELOAD"; exit 7'
        said = self.execute(
            "--quiet", "sh", "-c", script, "sh", "--fma $(x)", status=7, LD_PRELOAD="libm.so.6"
        )
        self.assertEqual(said, f"--fma $(x) libm.so.6:{BUILD.resolve()}/lib/{LIBRARY}\n")
        self.assertEqual(self.execute("--", "no-such-program", status=127).count("\n"), 1)

    def test_usage(self):
        self.assertIn("needs a command", self.execute(status=2))
        self.assertIn("--memory", self.execute("--memory", "1G", "--", "true", status=2))
        self.assertIn("would hide", self.execute("--quiet", "--compare", "--", "true", status=2))
