"""What `make bench` measures and shows, with a stand-in for the program."""

from scratch import ROOT, ScratchTest

PROGRAM = """#!/bin/sh
echo "$*" >> calls.log
[ "$1" = plot ] && echo "the conclusions" && exit
for last; do :; done
echo "best,f32,fma,16,16,16,NN,warm,$STATUS,1" > "$last"
echo "a long table"
"""


class BenchTest(ScratchTest):
    def bench(self, status):
        printed = self.call(
            ROOT / "scripts/bench.sh", self.write("program", PROGRAM), "out", "", STATUS=status
        )
        return printed, self.read("calls.log").splitlines()

    def test_the_ordinary_classes_have_a_file_of_their_own(self):
        _, (gemm, ordinary, *_) = self.bench("ok")
        self.assertNotIn("--inputs", gemm)
        self.assertRegex(ordinary, "--sizes 1000,2000 --inputs ordinary .*--out out/ordinary.csv$")

    def test_so_have_the_8_bit_types(self):
        _, (_, _, eight_bits, *_) = self.bench("ok")
        self.assertRegex(eight_bits, "--types e4m3,i8 --scaling none,row,block .*--out out/eight_bits.csv$")

    def test_they_are_left_out_where_best_cannot_run(self):
        _, calls = self.bench("skipped")
        self.assertEqual([call.split()[0] for call in calls], ["run", "step", "reduce", "plot"])

    def test_the_tables_go_to_files_and_the_conclusions_to_the_screen(self):
        printed, _ = self.bench("ok")
        self.assertNotIn("a long table", printed)
        self.assertTrue(printed.endswith("the conclusions\n"))
        self.assertEqual(self.read("out/gemm.txt"), "a long table\n")
