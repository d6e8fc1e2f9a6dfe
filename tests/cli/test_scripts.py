"""The scripts that run the tests and choose CI's base."""

import shutil
import sys

from scratch import ROOT, ScratchTest


class Runner(ScratchTest):
    def test_a_program_that_ran_no_test_fails(self):
        run = (sys.executable, ROOT / "tests/run.py", self.write("one", "#!/bin/sh\necho 'success: one'\n"))
        self.assertIn(
            "1 passed, 0 failed, 1 skipped", self.call(*run, self.write("skips", "#!/bin/sh\nexit 77\n"))
        )
        for empty in (self.write("none", "#!/bin/sh\n"), self.write("test_none.py", "")):
            self.assertRegex(self.call(*run, empty, status=1), "(?s)ran no test.*1 passed, 1 failed")


class Ablation(ScratchTest):
    def test_each_replacement_changes_one_line(self):
        self.call(ROOT / "scripts/ablate.sh", "tree", MAKE="true")
        changed = self.call("diff", "-r", ROOT / "kernels", "tree/kernels", status=1).count("\n> ")
        self.assertEqual(changed, (ROOT / "scripts/ablate.sh").read_text().count("\nreplace "))


class GpuRunner(ScratchTest):
    def test_it_finds_every_test_and_keeps_a_quiet_one_alone(self):
        program = self.write(
            "build/gemmlab",
            '#!/bin/sh\ncase $1 in list) echo "best f32,new varies";; *) echo "$*" >> calls;; esac\n',
        )
        self.write("bin/compute-sanitizer", '#!/bin/sh\necho "$2 $6 $7" >> calls\n')
        self.write("kernels/gemm/mine.cu", "")
        self.write("tests/gpu/test_a.sh", "#!/bin/sh\n# It needs a quiet card.\necho quiet >> calls\n")
        self.write("tests/gpu/test_b.py", "#!/bin/sh\nexit 77\n")
        self.write("tests/gpu/test_not_built.c", "")
        shutil.copy(ROOT / "tests/gpu/run.sh", self.folder / "tests/gpu")
        path = f"{self.folder}/bin:/usr/bin:/bin"
        output = self.call("tests/gpu/run.sh", status=1, BUILD="build", GEMMLAB=str(program), PATH=path)
        self.assertRegex(output, "(?s)FAILED +test_not_built.* 1 failed, 1 skipped")
        calls = self.read("calls").splitlines()
        self.assertEqual(calls[-1], "quiet")
        wanted = {f"check --kernels best,best_fma --shard {index}/6" for index in range(1, 7)}
        wanted |= {f"racecheck f32 {index}/4" for index in range(1, 5)} | {"memcheck new 1/1"}
        self.assertLessEqual(wanted | {"check --kernels mine --variants --types new --no-huge"}, set(calls))


class GateBase(ScratchTest):
    def commit(self, text):
        self.write("file", text)
        self.commit_all(".")
        return self.call("git", "rev-parse", "HEAD").strip()

    def base(self, *candidates):
        return self.call(ROOT / "scripts/gate_base.sh", *candidates).strip()

    def test_it_is_the_last_commit_that_passed_and_always_a_commit(self):
        self.call("git", "init", "-q")
        no_commit, lost_commit = "0" * 40, "1" * 40
        passed = self.commit("passed")
        self.assertEqual(self.base(no_commit), passed)
        cancelled, replaced = self.commit("cancelled"), self.commit("replaced")
        self.assertEqual(self.base(passed, cancelled), passed)
        self.call("git", "reset", "-q", "--hard", cancelled)
        self.commit("forced")
        self.assertEqual(self.base(lost_commit, passed), passed)
        self.assertEqual(self.base(replaced), cancelled)
        self.assertEqual(self.base(lost_commit, ""), cancelled)
