"""`gemmlab train`, `gemmlab step` and `make mnist` as a user meets them, on the CPU."""

import csv
import gzip
import hashlib
import io
import os
import random
import resource
import signal
import struct
import subprocess

from scratch import GEMMLAB, ROOT, ScratchTest

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def gemmlab(*arguments, **keywords):
    return subprocess.run(
        [GEMMLAB, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        check=False,
        **keywords,
    )


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def idx(sizes, data):
    return struct.pack(f">HBB{len(sizes)}I", 0, 8, len(sizes), *sizes) + bytes(data)


def bars(count, seed):
    """Noisy 3x3 images, whose class is their bright row."""
    noise = random.Random(seed)
    labels = [noise.randrange(3) for _ in range(count)]
    pixels = [noise.randrange(100) + 150 * (i // 3 == label) for label in labels for i in range(9)]
    return idx((count, 3, 3), pixels), idx((count,), labels)


class WithData(ScratchTest):
    def setUp(self):
        super().setUp()
        self.data = self.folder / "data $(x)"
        self.data.mkdir()
        for name, count in (("train", 200), ("t10k", 50)):
            images, labels = bars(count, count)
            (self.data / f"{name}-images-idx3-ubyte").write_bytes(images)
            (self.data / f"{name}-labels-idx1-ubyte").write_bytes(labels)
        self.weights = self.folder / "weights.txt"

    def train(self, *arguments, **keywords):
        return gemmlab(
            "train", "--data", self.data, "--layers", "9,8,3", "--rate", 0.02, *arguments, **keywords
        )

    def figures(self, *arguments):
        done = self.train("--out", "-", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [(row["loss"], row["train_accuracy"], row["test_accuracy"]) for row in rows_of(done.stdout)]

    def assert_fails(self, done, status, *words):
        self.assertEqual(done.returncode, status, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)


class Training(WithData):
    def test_it_learns_stops_and_says_where(self):
        done = self.train("--out", self.folder / "train.csv")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("training on the CPU", done.stderr)
        rows = rows_of((self.folder / "train.csv").read_text())
        self.assertEqual(
            [float(row["train_accuracy"]) > 0.95 for row in rows], [False] * (len(rows) - 1) + [True]
        )
        self.assertGreater(float(rows[-1]["test_accuracy"]), 0.8)
        self.assertEqual([row["epoch"] for row in rows], [str(i + 1) for i in range(len(rows))])

    def test_the_seed_decides_the_run(self):
        self.assertEqual(self.figures("--seed", 5), self.figures("--seed", 5))
        self.assertNotEqual(self.figures("--seed", 5), self.figures("--seed", 6))

    def test_a_saved_run_goes_on_as_if_unbroken(self):
        recipe = ("--until", 1, "--batch", 7, "--activation", "sigmoid", "--loss", "squared-error")
        whole = self.figures(*recipe, "--epochs", 4)
        self.figures(*recipe, "--epochs", 2, "--save", self.weights)
        self.assertEqual(self.figures(*recipe[:4], "--epochs", 2, "--load", self.weights), whole[2:])
        self.assertEqual(self.figures("--epochs", 0, "--load", self.weights)[0][1:], whole[1][1:])

    def test_the_textbook_example(self):
        done = gemmlab("train", "--textbook")
        self.assertIn("The output is 0.473889", done.stdout)
        self.assertAlmostEqual(float(done.stdout.split("biases 2")[1].split()[0]), 0.218052, places=6)

    def test_divergence_stops_and_keeps_older_files(self):
        self.weights.write_text("older")
        for rate in (3, 100, 1e20):
            self.assert_fails(self.train("--rate", rate, "--save", self.weights), 1, "diverged", "--rate")
        self.assertEqual(self.weights.read_text(), "older")

    def test_a_full_disk_keeps_the_older_weights(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

        self.weights.write_text("older")
        self.assert_fails(self.train("--save", self.weights, preexec_fn=limit_files), 3, "weights.txt")
        self.assertEqual(self.weights.read_text(), "older")

    def test_only_weights_replace_weights(self):
        self.figures("--save", self.weights)
        first = self.weights.read_text()
        for option in ("--load", "--save"):
            done = self.train(option, self.weights, "--out", f"{self.weights.parent}/./{self.weights.name}")
            self.assert_fails(done, 2, "overwritten")
        self.assertEqual(self.weights.read_text(), first)
        self.figures("--load", self.weights, "--save", self.weights)
        self.assertNotEqual(self.weights.read_text(), first)
        self.assert_fails(self.train("--save", "-", "--out", "-"), 2, "only one")

    def test_an_unwritable_path_fails_before_training(self):
        for option in ("--save", "--out"):
            done = self.train(option, self.data / IMAGES / "x")
            self.assert_fails(done, 3, IMAGES)
            self.assertEqual(done.stdout, "")

    def test_bad_usage(self):
        for arguments, word in [
            (("--layers", "9"), "widths"),
            (("--layers", "9,0,3"), "0"),
            (("--layers", "9,1000000,1000000,3"), "limit"),
            (("--layers", "8,3"), "pixels"),
            (("--layers", "9,1"), "softmax"),
            (("--batch", "0"), "--batch"),
            (("--rate", "-1"), "--rate"),
            (("--until", "95"), "--until"),
            (("--activation", "tanh"), "sigmoid"),
        ]:
            with self.subTest(arguments):
                self.assert_fails(self.train(*arguments), 2, word)
        self.assert_fails(gemmlab("train"), 2, "--data")
        self.assert_fails(self.train("--device", 0), 3, "GPU")


class Files(WithData):
    def test_gzipped_and_dotted_names_load(self):
        clean = self.figures()
        for file in list(self.data.iterdir()):
            file.with_name(file.name.replace("-idx", ".idx") + ".gz").write_bytes(
                gzip.compress(file.read_bytes())
            )
            file.unlink()
            file.mkdir()  # as some archives unpack
        self.assertEqual(self.figures(), clean)

    def test_bad_idx_files(self):
        images, labels = bars(200, 200)
        for name, contents, *words in [
            (IMAGES, images[:-1], "expected 1800", "found 1799"),
            (IMAGES, gzip.compress(images)[:500], "cut short"),
            (IMAGES, images + b"\0", "more data"),
            (IMAGES, b"", "empty"),
            (IMAGES, b"<!DOCTYPE html><html>", "HTML"),
            (IMAGES, labels, "swapped"),
            (LABELS, images, "swapped"),
            (IMAGES, idx((2**32 - 1, 3, 3), []), "found 4294967295"),
            (IMAGES, idx((2**24, 1024, 1024), []), "found 17592186044416"),
            (IMAGES, idx((0, 3, 3), []), "found 0"),
            (LABELS, bars(199, 1)[1], "expected 200", "found 199"),
            (LABELS, labels[:-1] + b"\3", "0 to 2", "found 3"),
        ]:
            with self.subTest(words):
                (self.data / IMAGES).write_bytes(images)
                (self.data / LABELS).write_bytes(labels)
                (self.data / name).write_bytes(contents)
                self.assert_fails(self.train(), 2, name, *words)
        (self.data / LABELS).unlink()
        self.assert_fails(self.train(), 2, LABELS, "found none")

    def load(self, text):
        edited = self.folder / "edited.txt"
        edited.write_bytes(text.encode())
        return self.train("--load", edited, "--epochs", 0, "--save", "-")

    def test_a_weight_file_as_people_edit_it(self):
        self.figures("--save", self.weights)
        clean = self.weights.read_text()
        for text in [
            "\ufeff" + clean.replace("\n", "\r\n"),
            clean.replace("\n", "\r"),
            "My network, second try\n\n" + clean.upper().replace("\n", "\n\n"),
            clean.replace(" ", "\t").rstrip(),
            clean.replace(" ", ";"),
        ]:
            self.assertEqual(self.load(text).stdout, clean)

    def test_bad_weight_files(self):
        self.figures("--save", self.weights)
        clean = self.weights.read_text()
        first = clean.split("biases 1\n")[1].split()[0]
        for text, *words in [
            (clean.replace(".", ","), "edited.txt:7", "decimal point"),
            (clean.replace(first, "nan", 1), "edited.txt:7", "finite"),
            (clean.replace(first, "", 1), "number 8 of the 8 biases", "found 'weights'"),
            (clean.replace("gemmlab-weights 1", "gemmlab-weights 2"), "version"),
            (clean.replace("9-8-3", "99999-99999-3"), "limit"),
            (clean[:-12], "end of the file"),
            ("#" * 2**21 + "\n" + clean, "limit"),
        ]:
            with self.subTest(words):
                self.assert_fails(self.load(text), 2, "edited.txt", *words)
        self.assert_fails(self.train("--load", self.weights, "--layers", "9,3"), 2, "9-3", "9-8-3")


class Download(WithData):
    def test_make_mnist_keeps_only_verified_files(self):
        mirror, target, sums = self.folder / "mirror", self.folder / "got $(x)", self.folder / "sums"
        mirror.mkdir()
        files = {file.name: file.read_bytes() for file in sorted(self.data.iterdir())}
        sums.write_text(
            "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
        )

        def make_with(labels):
            for name, data in (files | {LABELS: labels}).items():
                (mirror / f"{name}.gz").write_bytes(gzip.compress(data))
            settings = [f"MNIST_URL={mirror.as_uri()}", f"MNIST_DIR={target}", f"MNIST_SUMS={sums}"]
            return subprocess.run(
                ["make", "-C", ROOT, "mnist", *settings], capture_output=True, text=True, check=False
            )

        self.assert_fails(make_with(b"other"), 2, LABELS, "checksum")
        self.assertEqual(list(target.glob(LABELS + "*")), [])
        again = make_with(files[LABELS])
        self.assertEqual((again.returncode, again.stdout.count("fetching")), (0, 1))
        self.assertEqual(self.figures("--data", target), self.figures())
