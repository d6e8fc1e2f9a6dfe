"""`gemmlab tune`, `calibrate` and `fit`, with any GPU hidden."""

import re

from scratch import GEMMLAB, ROOT, ScratchTest

TUNED = "type,m,n,k,trans,choice,release,card\nf32,8,8,8,NN,small:0,0.1.0,some card\n"
TIMES = (
    "type,m,n,k,trans,beta,times_us,arch,code_arch,sm_count,threads_per_sm,shared_per_block,shared_per_sm,"
    "l2_bytes,clock_ghz,memory_gb_per_s\n"
    "f32,8,8,8,NN,0,{},80,80,108,2048,166912,167936,41943040,1.41,1555\n"
)


class Tune(ScratchTest):
    def gemmlab(self, *arguments, status=0):
        return self.call(GEMMLAB, *arguments, status=status, CUDA_VISIBLE_DEVICES="")

    def test_with_no_gpu_the_old_file_stays(self):
        self.write("tuned.csv", TUNED)
        for command in ("tune", "calibrate", "overhead"):
            self.assertIn("needs a GPU", self.gemmlab(command, "--out", "tuned.csv", status=3))
        self.assertEqual(self.read("tuned.csv"), TUNED)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["tuned.csv"])

    def test_tune_adds_to_no_other_kind_of_file(self):
        self.write("results.csv", "kernel,m,n,k\nbest,1,1,1\n")
        self.assertIn("not a tuning file", self.gemmlab("tune", "--out", "results.csv", status=2))
        self.assertEqual(self.read("results.csv"), "kernel,m,n,k\nbest,1,1,1\n")

    def test_bad_usage(self):
        self.assertIn("--out", self.gemmlab("tune", status=2))
        self.assertIn("one mode", self.gemmlab("tune", "--out", "t.csv", "--cache", "warm,cold", status=2))
        self.assertIn("no strategy", self.gemmlab("tune", "--out", "t.csv", "--kernels", "cublas", status=2))

    def test_fit_learns_which_variant_is_fastest(self):
        self.write("times.csv", TIMES.format("small 0=3 1=3 2=3 3=3 4=3 short_k 0=1 1=1 2=1 3=1 4=1 5=1"))
        said = self.gemmlab("fit", "times.csv", "--out", "table.def")
        self.assertEqual(re.findall(r"^all +1 +(\S+)", said, re.MULTILINE), ["+200.0%", "+0.0%"])
        self.assertIn('VALUE("short_k.', self.read("table.def"))

    def test_fit_refuses_bad_times_and_keeps_its_input(self):
        self.write("times.csv", TIMES.format("small 0=fast"))
        self.assertIn("times.csv:2", self.gemmlab("fit", "times.csv", status=2))
        self.write("times.csv", TIMES.format("small 0=1"))
        self.assertIn("overwritten", self.gemmlab("fit", "times.csv", "--out", "times.csv", status=2))

    def test_the_models_read_exactly_the_listed_coefficients(self):
        kernels = ROOT / "kernels"
        listed = set(
            re.findall(r'^COEFFICIENT\("([^"]+)"', (kernels / "cost/coefficients.def").read_text(), re.M)
        )
        code = "".join(
            path.read_text() for path in kernels.rglob("*") if path.suffix in (".c", ".h", ".cu", ".cuh")
        )
        self.assertEqual(set(re.findall(r'FITTED\([^,()]+,\s*"([^"]+)"', code)) - listed, set())
        self.assertEqual({name for name in listed if f'"{name}"' not in code}, set())
