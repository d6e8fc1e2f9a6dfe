"""The Makefile's choices, on a copy of it with stand-ins for the toolkit and the system's commands."""

import os
import re
import shutil

from scratch import ROOT, ScratchTest

NVCC = """#!/bin/sh
case $1 in
--version) echo "Cuda compilation tools, release 12.4, V${RELEASE:-12.4.131}" ;;
--list-gpu-code) printf 'sm_%s\\n' 75 80 86 90 ;;
*) echo "$*" >> nvcc.log; echo "$REMARK" >&2; for last; do :; done; touch "$last" ;;
esac
"""
OBJECT = "build/kernels/gemm/a.cu.o"


class MakeTest(ScratchTest):
    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "Makefile", self.folder)
        for folder in ("mk", "scripts"):
            shutil.copytree(ROOT / folder, self.folder / folder)
        self.write("kernels/gemmlab.h", (ROOT / "kernels/gemmlab.h").read_text())
        self.write("kernels/gemm/a.cu", "")
        self.write("bin/nvcc", NVCC)
        self.write("bin/nvidia-smi", "#!/bin/sh\nprintf '%s\\n' ${CARDS:-no-driver}\n")

    def make(self, *arguments, status=0, **environment):
        inherited = [
            word
            for name in ("ARCH", "NVCC", "NVCC_LAUNCHER", "CUDA_HOME", "MAKEFLAGS", "MAKELEVEL")
            for word in ("-u", name)
        ]
        path = f"{self.folder}/bin:{os.environ['PATH']}"
        return self.call("env", *inherited, "make", *arguments, status=status, PATH=path, **environment)

    def code_built(self, *arguments, **environment):
        self.write("nvcc.log", "")
        self.make(OBJECT, *arguments, **environment)
        return " ".join(re.findall(r"code=(\w+)", self.read("nvcc.log")))

    def test_it_builds_for_the_cards_present_and_again_only_after_a_change(self):
        self.assertEqual(self.code_built(), "sm_80 sm_90a compute_80")
        self.assertEqual(self.code_built(), "")
        self.assertEqual(self.code_built(CARDS="9.0 9.0"), "sm_90a")
        self.assertEqual(self.code_built("NVCCFLAGS=-lineinfo", CARDS="9.0"), "sm_90a")
        self.assertEqual(self.code_built(CARDS="8.6 7.5"), "sm_75 sm_86 compute_75 compute_86")
        self.assertEqual(self.code_built("ARCH=75,80,90"), "sm_75 sm_80 sm_90a compute_75 compute_80")
        self.assertEqual(self.code_built("ARCH=75,90"), "sm_75 sm_90a compute_75 compute_80")
        self.assertEqual(self.code_built(CARDS="12.0"), "sm_80 compute_80")
        self.assertEqual(self.code_built("ARCH=sm_90,8.6", CARDS="7.5"), "sm_86 sm_90a compute_86")

    def test_a_toolkit_or_an_arch_that_cannot_work_is_named(self):
        self.assertRegex(self.make(OBJECT, "ARCH=hopper", status=2), "hopper.*75 80 86 90")
        self.assertIn("11.8.89 is too old", self.make(OBJECT, status=2, RELEASE="11.8.89"))
        self.assertIn("Install CUDA Toolkit", self.make(OBJECT, "NVCC=absent", status=2))
        self.assertIn("regress", self.make("help", "NVCC=absent"))

    def test_a_new_file_is_a_new_strategy(self):
        self.make("build/generated/strategy_list.h")
        self.write("kernels/gemm/b.cu", "")
        self.make("build/generated/strategy_list.h")
        self.assertEqual(self.read("build/generated/strategy_list.h").split(), ["STRATEGY(a)", "STRATEGY(b)"])

    def test_it_can_build_the_named_strategies_alone(self):
        for name in (
            "gemm/b.cu",
            "gemm/b_c.cu",
            "fma/b_wide.cu",
            "gemm/mma_sync.c",
            "mma/f64.cu",
            "output/sum.cu",
        ):
            self.write(f"kernels/{name}", "")
        for asked, built in {"a,b_c": "a b_c sum", "b": "b b_wide sum", "mma_sync": "f64 sum"}.items():
            steps = self.make("-B", "build/libgemmlab.a", f"STRATEGIES={asked}")
            self.assertEqual(sorted(re.findall(r"nvcc .*/(\w+)\.cu\.o", steps)), built.split())
        self.assertEqual(self.read("build/generated/strategy_list.h").split(), ["STRATEGY(mma_sync)"])
        self.assertIn("STRATEGIES takes: a b b_c mma_sync", self.make("STRATEGIES=d", status=2))

    def test_it_can_build_the_named_types_alone(self):
        self.write("kernels/common/type_bits.h", (ROOT / "kernels/common/type_bits.h").read_text())
        for name in ("f64", "f16"):
            self.write(f"kernels/mma/{name}.cu", "")
        for setting, built in (("TYPES=f32,f16", {"a", "f16"}), ("TYPES=", {"a", "f16", "f64"})):
            steps = self.make("build/libgemmlab.a", setting)
            self.assertEqual(set(re.findall(r"nvcc .*/(\w+)\.cu\.o", steps)), built)
        self.assertEqual(self.read("nvcc.log").count("-DGEMMLAB_BUILT_TYPES=(0|TYPE_F32|TYPE_F16)"), 2)
        self.assertIn("TYPES takes: f32 f64", self.make("TYPES=f24", status=2))

    def test_it_uses_all_cores_unless_told_otherwise(self):
        self.write("mk/flags.mk", "flags:\n\t@echo $(filter -j%,$(MAKEFLAGS))\n")
        self.assertEqual(self.make("flags", "-j3").strip(), "-j3")
        self.assertEqual(self.make("flags").strip(), "-j" + self.call("nproc").strip())

    def test_lint_fails_on_what_ptxas_only_remarks(self):
        self.make("lint-nvcc")
        for remark in (
            "ptxas warning : Registers are spilled",
            "ptxas info : (C7510) Potential Performance Loss",
        ):
            self.make("-B", OBJECT, REMARK=remark)
            self.assertIn(remark, self.make("lint-nvcc", status=2))

    def test_lint_fails_on_an_include_that_points_the_wrong_way_or_closes_a_cycle(self):
        for name in (
            "kernels/core/x.h",
            "harness/check/x.h",
            "bench/run/x.h",
            "bench/run/y.h",
            "bench/new/x.h",
        ):
            self.write(name, "")
        self.write(
            "bench/run/x.c", '#include "x.h"\n#include "y.h"\n#include "core/x.h"\n#include "made.h"\n'
        )
        self.make("lint-includes")
        for name, header, words in (
            ("kernels/common/a.cuh", "core/x.h", "a.cuh:1: kernels/common may not include kernels/core/x.h"),
            ("kernels/dropin/a.c", "core/x.h", "may not include"),
            ("kernels/core/a.c", "harness/check/x.h", "may not include"),
            ("harness/base/a.c", "../check/x.h", "no ../"),
            ("bench/run/a.c", "bench/new/x.h", "give bench/new a place"),
            ("bench/run/y.c", "bench/run/x.h", "bench/run/y"),
        ):
            path = self.write(name, f'#include "{header}"\n')
            self.assertIn(words, self.make("lint-includes", status=2))
            path.unlink()

    def bench(self, *arguments, status=0, exits=""):
        program = f'#!/bin/sh\nprintf "[%s]" "$@" >> bench.log; echo >> bench.log\ncase $1 in {exits} esac\n'
        self.write("build/gemmlab", program)
        self.write("bench.log", "")
        self.make("bench", "-o", "build/gemmlab", *arguments, status=status)
        return re.findall(r"^\[(\w+)\]", self.read("bench.log"), re.M)

    def test_bench_outlives_missing_plot_tools_and_fails_late_on_a_wrong_kernel(self):
        everything = ["run", "step", "reduce", "plot"]
        self.assertEqual(self.bench(exits="plot) exit 3;;"), everything)
        self.assertEqual(self.bench(exits="run) exit 1;;", status=2), everything)
        self.assertEqual(self.bench(exits="run) exit 3;;", status=2), ["run"])

    def test_bench_takes_paths_as_typed(self):
        name = "my '$(shell touch expanded)' `touch expanded`"
        self.write(f"{name}.cu", "")
        self.assertEqual(self.bench(f"KERNEL={name}.cu", f"RESULTS={name}"), ["run", "plot"])
        self.assertIn(f"[--kernel-file={name}.cu]", self.read("bench.log"))
        self.assertIn(f"[{name}/gemm.csv]", self.read("bench.log"))
        self.assertFalse((self.folder / "expanded").exists())

    def test_setup_installs_or_names_what_is_missing_before_the_next_goal(self):
        self.write("bin/cc", "#!/bin/sh\n! grep -q zlib.h\n")
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n')
        self.write("bin/apt-get", '#!/bin/sh\necho "$*" >> apt.log\nexit ${APT_STATUS:-0}\n')
        self.write("mk/next.mk", "next:\n\t@cat apt.log\n")
        self.assertRegex(self.make("setup", "next", "CC=cc"), "install .* zlib1g-dev")
        self.assertRegex(
            self.make("setup", "CC=cc", status=2, APT_STATUS="100"), "Could not install.*zlib1g-dev"
        )

    def test_setup_waits_while_apt_is_locked(self):
        self.write("bin/cc", "#!/bin/sh\n! grep -q zlib.h\n")
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n')
        self.write("bin/sleep", "#!/bin/sh\n")
        self.write(
            "bin/apt-get",
            '#!/bin/sh\necho "$2" >> apt.log\n[ "$(grep -c "$2" apt.log)" = 3 ] && exit\n'
            'echo "E: Could not get lock /var/lib/dpkg/lock-frontend" >&2; exit 100\n',
        )
        self.assertIn("Waiting", self.make("setup", "CC=cc"))
        self.assertEqual(self.read("apt.log").split(), ["update"] * 3 + ["install"] * 3)
