"""The scripts that run the tests and choose CI's base."""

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
