"""`gemmlab compare`, and the reports that it shares with the gate."""

import csv
import io
import json
import re
import shlex
from xml.etree import ElementTree

from scratch import GEMMLAB, ScratchTest

HEADER = "kernel,type,arithmetic,m,n,k,trans,cache,status,time_us,time_lo_us,time_hi_us,note,format,device\n"


def row(time=100, kernel="best", m=64, status="ok", device="H100"):
    times = (time, round(time * 0.99, 6), round(time * 1.01, 6)) if status == "ok" else ("", "", "")
    text = io.StringIO()
    csv.writer(text).writerow((kernel, "f32", "fma", m, 64, 64, "NN", "warm", status, *times, "", 1, device))
    return text.getvalue()


class CompareTest(ScratchTest):
    def compare(self, base, new, *options, status):
        self.write("base.csv", base)
        self.write("new.csv", new)
        return self.call(GEMMLAB, "compare", "base.csv", "new.csv", *options, status=status)

    def test_a_row_of_totals_is_not_put_down_to_a_newer_release(self):
        rows = HEADER + row() + row(m=32) + row(m=16)
        printed = self.compare(rows, rows + "Total,,,112,192,192,,,,300,297,303,,3,\n", status=2)
        self.assertIn("new.csv:5: status is '': this row is no measurement", printed)

    def test_the_status_follows_the_slowdown(self):
        for time, status in ((80, 0), (100, 0), (102.9, 0), (103, 4), (115, 4), (115.1, 1), (120, 1)):
            with self.subTest(time):
                self.compare(HEADER + row(), HEADER + row(time), status=status)

    def test_the_limits_can_be_moved(self):
        self.compare(HEADER + row(), HEADER + row(110), "--sure-slowdown", "5", status=1)
        self.compare(HEADER + row(), HEADER + row(120), "--min-slowdown", "25", status=0)

    def test_a_row_that_was_ok_must_stay_ok(self):
        base = HEADER + row() + row(m=8)
        for changed in ("", row(m=8, status="skipped"), row(m=8, status="wrong"), row(m=8, status="timeout")):
            self.assertRegex(
                self.compare(base, HEADER + row() + changed, status=1), "best f32 8x64x64 warm +broken"
            )

    def test_a_new_row_passes_unless_it_is_wrong(self):
        self.assertIn("1 fine, 1 new", self.compare(HEADER + row(), HEADER + row() + row(m=8), status=0))
        self.compare(HEADER + row(), HEADER + row() + row(m=8, status="wrong"), status=1)

    def test_nothing_to_compare_never_passes(self):
        for empty in ("", HEADER):
            self.compare(empty, HEADER + row(), status=2)
            self.compare(HEADER + row(), empty, status=2)
        skipped = HEADER + row(status="skipped")
        self.assertIn("no row has a time", self.compare(skipped, skipped, status=4))

    def test_a_row_that_is_there_twice_is_named(self):
        once, twice = HEADER + row(), HEADER + row(500) + row()
        self.assertRegex(
            self.compare(once, twice, status=4), "new side has this row 2 times, .* 5 times as long"
        )
        self.assertIn("base side has this row 2 times", self.compare(twice, once, status=0))
        self.compare(twice, twice, status=0)
        self.compare(once, HEADER + row(101) + row(), status=0)

    def test_rows_of_format_1_match_the_defaults_of_format_2(self):
        header = HEADER.replace("\n", ",inputs,batch,groups,out_type,epilogue,scaling\n")

        def keyed(cells, time=100):
            return row(time).replace(",1,H100", ",2,H100").replace("\r\n", f",{cells}\n")

        for defaults in ("uniform,1,,,,", ",,,,,", "Uniform,1.0,none,F32,none,none"):
            self.assertIn(": 1 fine.", self.compare(HEADER + row(), header + keyed(defaults), status=0))
            self.assertIn(": 1 fine.", self.compare(header + keyed(defaults), HEADER + row(), status=0))
        others = ("relu,1,,,,", ",8,,,,", ",,8,,,", ",,,f16,,", ",,,,bias+gelu,", ",,,,,row")
        all_of_them = header + keyed(",,,,,") + "".join(map(keyed, others))
        self.assertIn("1 fine, 6 new", self.compare(HEADER + row(), all_of_them, status=0))
        output = self.compare(header + keyed("relu,1,,,,"), header + keyed("relu,1,,,,", 200), status=1)
        self.assertRegex(
            output, "(?s)best f32 64 on relu warm +regressed.*--sizes 64 --inputs relu --cache warm"
        )

    def test_times_from_a_card_at_a_low_clock_decide_nothing(self):
        header = HEADER.replace("\n", ",clock_mhz,rated_mhz,throttled\n")
        usual, low = (
            header + row(us).replace("\r\n", f",{mhz},1980,9\n") for us, mhz in ((100, 1700), (400, 345))
        )
        self.assertIn("far too low for the new time", self.compare(usual, low, status=4))
        self.assertIn("far too low for the base time", self.compare(low, usual, status=4))
        self.compare(usual, usual, status=0)

    def test_another_card_needs_leave(self):
        self.assertIn("H100, then A100", self.compare(HEADER + row(), HEADER + row(device="A100"), status=4))
        self.compare(HEADER + row(), HEADER + row(device="A100"), "--allow-other-card", status=0)

    def test_shards_join_by_name_or_by_folder_and_may_each_have_a_card(self):
        for side, time in (("a", 100), ("b", 130)):
            self.write(f"{side}/gemm-1.csv", HEADER + row())
            self.write(f"{side}/gemm-2.csv", HEADER + row(time, m=8, device="A100"))
            self.write(f"{side}/gemm-3.csv", HEADER)
            self.write(f"{side}/train.csv", "epoch,loss\n1,0.5\n")
        shards = [[f"{side}/gemm-{index}.csv" for index in (1, 2, 3)] for side in "ab"]
        for operands in (("a", "b"), (*shards[0], "vs", *shards[1])):
            self.assertIn("1 regressed, 1 fine", self.call(GEMMLAB, "compare", *operands, status=1))
        self.assertIn(" vs ", self.call(GEMMLAB, "compare", *shards[0], *shards[1], status=2))

    def test_step_and_reduce_files_are_judged_but_not_against_each_other(self):
        step = "kernel,layers,batch,cache,status,time_us\ncpu_blas,8-4-2,3,warm,ok,{}\n"
        reduce = "kernel,op,type,n,cache,status,time_us\ncpu_loop,sum,f32,16,warm,ok,{}\n"
        for text in (step, reduce):
            output = self.compare(text.format(10), text.format(20), status=1)
            rerun = shlex.split(re.search(r"^    gemmlab (.*)", output, re.M)[1])
            self.call(GEMMLAB, *rerun, "--out", "again.csv")
            self.compare(text.format(1e9), self.read("again.csv"), "--allow-other-card", status=0)
        self.assertIn("different commands", self.compare(step.format(1), reduce.format(1), status=2))

    def test_it_reads_what_run_writes(self):
        self.call(
            GEMMLAB,
            "run",
            "--kernels",
            "cpu_naive",
            "--sizes",
            "8,4x5x6:NT",
            "--types",
            "f32",
            "--out",
            "r.csv",
        )
        self.assertIn("2 fine", self.call(GEMMLAB, "compare", "r.csv", "r.csv"))

    def test_a_spreadsheets_copy_reads_as_the_clean_file(self):
        clean = HEADER + row(1.125) + row(22.5, m=1024)
        saved = "\ufeffResults\r\n\r\n" + clean.replace(",", ";").replace(".", ",").replace(
            "kernel", "Kernel"
        )
        self.assertEqual(self.compare(clean, saved, status=0), self.compare(clean, clean, status=0))

    def test_a_damaged_file_is_named_with_its_line(self):
        good = HEADER + row()
        for bad in (
            good[:-20],
            good.replace(",100,", ",nan,"),
            good.replace(",100,", ",0,"),
            good.replace("ok", "good"),
            good.replace(",1,H100", ",3,H100"),
        ):
            self.assertIn("new.csv:2: ", self.compare(good, bad, status=2))

    def test_reports_put_the_worst_first_and_keep_names_as_text(self):
        name = "=<b>\"a\", 'b' | $(x)"
        base = HEADER + row() + row(kernel=name) + row(m=8) + row(m=9)
        new = HEADER + row(105) + row(150, kernel=name) + row(90, m=8) + row(120, m=9)
        files = ("--markdown", "s.md", "--junit", "j.xml", "--json", "b.json", "--out", "c.csv")
        output = self.compare(base, new, *files, status=1)
        self.assertEqual(re.findall(r"  ([-+]\d+)\.0%  ", output), ["+50", "+20", "+5", "-10"])
        self.assertEqual(
            shlex.split(re.search(r"^    gemmlab (.*)", output, re.M)[1])[:3], ["run", "--kernels", name]
        )
        worst = f"{name} f32 64 warm"
        self.assertEqual(
            json.loads(self.read("b.json"))[0], {"name": worst, "unit": "us", "value": 150, "range": "± 1.5"}
        )
        suite = ElementTree.parse(self.folder / "j.xml").find("testsuite")
        self.assertEqual([suite.get(count) for count in ("tests", "failures", "skipped")], ["4", "2", "1"])
        self.assertEqual(suite.find("testcase[failure]").get("name"), worst)
        self.assertIn(r"""| =\<b\>"a", 'b' \| \$(x) f32 64 warm | **regressed** |""", self.read("s.md"))
        self.assertEqual(next(csv.DictReader(io.StringIO(self.read("c.csv"))))["row"], f"'{worst}")

    def test_no_file_is_named_for_two_purposes(self):
        text = HEADER + row()
        (self.folder / "link").symlink_to("new.csv")
        for options in ("--out ./base.csv", "--json link", "--junit r --markdown ./r", "--out r --json r"):
            with self.subTest(options):
                self.assertIn("overwritten", self.compare(text, text, *options.split(), status=2))
                self.assertEqual(
                    {path.name for path in self.folder.iterdir()}, {"base.csv", "new.csv", "link"}
                )
                self.assertEqual(
                    len({(self.folder / name).read_bytes() for name in ("base.csv", "new.csv")}), 1
                )
        self.compare(text, text, "--json", "/dev/null", "--junit", "/dev/null", status=0)
        self.call(GEMMLAB, "compare", "link", "new.csv")

    def test_a_file_in_a_compared_folder_is_not_overwritten(self):
        for side in ("a", "b"):
            self.write(f"{side}/gemm.csv", HEADER + row())
        before = self.read("b/gemm.csv")
        self.assertIn("overwritten", self.call(GEMMLAB, "compare", "a", "b", "--out", "b/gemm.csv", status=2))
        self.assertEqual(self.read("b/gemm.csv"), before)

    def test_a_failed_write_is_a_failure(self):
        self.compare(HEADER + row(), HEADER + row(), "--json", "/dev/full", status=3)
