"""A test case with a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GEMMLAB = os.path.abspath(os.environ.get("GEMMLAB", ROOT / "build/gemmlab"))


class ScratchTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gemmlab-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        """A text that starts with #! is made a program."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def read(self, name):
        return (self.folder / name).read_text()

    def call(self, *command, status=0, cwd=".", **environment):
        """Runs a command, asserts its exit status, and returns all that it printed."""
        done = subprocess.run(
            command,
            cwd=self.folder / cwd,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def commit_all(self, cwd):
        self.call("git", "add", "-A", cwd=cwd)
        identity = (
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        )
        self.call("git", *identity, "commit", "-qm", "test", cwd=cwd)
