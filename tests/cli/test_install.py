"""`make dist` and `make install`: what is installed works with the sources gone."""

import os
import re
import shlex
import shutil
import time

from scratch import GEMMLAB, ROOT, ScratchTest

BUILD = os.environ.get("BUILD", "build")
PREFIX = "my prefix"


class InstallTest(ScratchTest):
    def unpack_dist(self):
        self.call("make", "dist", f"BUILD={BUILD}", f"DIST_FOLDER={self.folder}", cwd=ROOT)
        name = "gemmlab-" + self.call(GEMMLAB, "--version").split()[1]
        self.call("tar", "-xzf", f"{name}.tar.gz")
        return self.folder / name

    def install_and_delete(self, tree):
        """Reuses the objects already built. Make still misses any source or header that the tree lacks."""
        now = time.time()
        for part in ("generated", "kernels", "harness", "bench"):
            for path in shutil.copytree(ROOT / BUILD / part, tree / "build" / part).rglob("*"):
                os.utime(path, (now, now))
        self.call("make", "install", "BUILD=build", f"PREFIX={self.folder / PREFIX}", cwd=tree)
        shutil.rmtree(tree)

    def check_program(self):
        program = self.folder / PREFIX / "bin/gemmlab"
        suite = self.folder / PREFIX / "share/gemmlab/suites/squares.csv"
        self.call(
            program,
            "run",
            "--kernels",
            "cpu_blas",
            "--types",
            "f32",
            "--shapes",
            suite,
            "--shard",
            "1/5",
            "--out",
            "gemm.csv",
        )
        self.assertEqual(self.read("gemm.csv").count(",ok,"), 2)
        self.call(program, "plot", ".")
        mapped = self.call(program, "exec", "--", "cat", "/proc/self/maps")
        self.assertIn(f"{PREFIX}/lib/libgemmlab_cublas.so", mapped)
        self.assertIn(
            "<svg",
            next(self.folder.glob("*.html")).read_text() + next(self.folder.rglob("*.svg")).read_text(),
        )

    def build_example(self, name, *options):
        found = self.call(
            "pkg-config", *options, "--cflags", "--libs", "gemmlab", PKG_CONFIG_PATH=f"{PREFIX}/lib/pkgconfig"
        )
        example = next((self.folder / PREFIX / "share/gemmlab/examples").glob("*.c"))
        self.call("cc", example, "-o", name, *shlex.split(found))
        return self.call("readelf", "-d", name)

    def check_library(self):
        lib = self.folder / PREFIX / "lib"
        exported = self.call(
            "nm", "-D", "--defined-only", "--format=just-symbols", lib / "libgemmlab.so"
        ).split()
        declared = re.findall(r"\b(gemmlab_\w+)\(", self.read(f"{PREFIX}/include/gemmlab.h"))
        self.assertEqual(set(exported), set(declared))
        self.assertIn("libgemmlab.so.0", self.build_example("shared"))
        self.assertNotIn("not found", self.call("ldd", "shared", LD_LIBRARY_PATH=""))
        (lib / "libgemmlab.so").unlink()
        self.assertNotIn("libgemmlab", self.build_example("static", "--static"))

    def check_documented_build(self):
        """The page's lines after `make install`, in a home with nothing set."""
        lines = re.search(
            r"make install PREFIX=\$HOME/.local\n(.*?)\./multiply",
            (ROOT / "docs/library.md").read_text(),
            re.S,
        )[1]
        shutil.copytree(self.folder / PREFIX, self.folder / "home/.local", symlinks=True)
        found = self.call(
            "env",
            "-i",
            f"HOME={self.folder}/home",
            f"PATH={os.environ['PATH']}",
            "sh",
            "-ec",
            f"{lines} ldd multiply",
        )
        self.assertRegex(found, "libgemmlab.so.0 => .*/home/.local/")
        self.assertNotIn("not found", found)

    def check_kernel_templates(self):
        templates = sorted((self.folder / PREFIX / "share/gemmlab/examples").glob("*.cu"))
        self.assertTrue(templates)
        for template in templates:
            self.call(os.environ.get("NVCC", "nvcc"), "-std=c++20", "-c", f"-I{PREFIX}/include", template)

    def test_from_the_tarball(self):
        self.install_and_delete(self.unpack_dist())
        self.check_program()
        self.check_documented_build()
        self.check_library()
        self.check_kernel_templates()
        self.assertEqual(self.call(f"{PREFIX}/bin/gemmlab", "--version"), self.call(GEMMLAB, "--version"))

    def test_from_a_git_url(self):
        origin = self.unpack_dist()
        (origin / "COMMIT").unlink()
        self.call("git", "init", "-q", cwd=origin)
        self.commit_all(origin)
        commit = self.call("git", "rev-parse", "--short=12", "HEAD", cwd=origin).strip()
        self.call("git", "clone", "-q", origin.as_uri(), "clone")
        shutil.rmtree(origin)
        self.install_and_delete(self.folder / "clone")
        self.check_program()
        self.assertIn(f"commit {commit},", self.call(f"{PREFIX}/bin/gemmlab", "--version"))
