"""`--report` names the true cause, counts what was sent, and makes a page that a browser can draw."""

import html
import json
import re
import shutil
import unittest

from harness import BUILD, DEADLOCK_STATUS, MPIEXEC, SCENARIOS, Case, line


class OneHost(Case):
    def record(self, ranks, scenario, budget):
        return self.play(ranks, scenario, "--report", "job.json", "--budget", budget)

    def report(self, scenario, ending, budget="16m"):
        result = self.record(4, scenario, budget)
        self.assertEqual(result.returncode == 0, ending == "finished", result.stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["job.json"], result.stderr)
        report = json.loads((self.folder / "job.json").read_text())
        self.assertEqual((report["version"], report["ending"]), (1, ending))
        return report

    def assert_first(self, report, kind, *parts):
        self.assertEqual(report["findings"][0]["kind"], kind, report["findings"])
        self.assert_has(report["findings"][0]["summary"], *parts)
        self.assertTrue(report["findings"][0]["remedy"])

    def assert_halo_counts(self, report, steps):
        pairs = sorted([rank, (rank + side) % 4] for rank in range(4) for side in (1, 3))
        self.assertEqual(
            report["traffic"]["cells"], [[*pair, steps, steps * 8000] for pair in pairs]
        )
        self.assertEqual(
            report["sizes"], [{"up_to_bytes": 8192, "messages": 8 * steps, "bytes": 64000 * steps}]
        )
        (site,) = [site for site in report["sites"] if line("halo") in site["where"]]
        self.assertEqual((site["call"], site["ranks"], site["calls"]), ("MPI_Isend", 4, 8 * steps))

    def test_a_halo_exchange_is_healthy(self):
        report = self.report("halo 300", "finished")
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["healthy"])
        self.assert_halo_counts(report, 300)

    def test_a_flood(self):
        report = self.report("flood 4000", "finished", "1m")
        self.assert_first(report, "held_back", "of the run held back by rank 0", line("flood"))
        self.assertEqual(
            report["traffic"]["cells"], [[rank, 0, 4000, 4096000] for rank in (1, 2, 3)]
        )
        receiver = report["ranks"][0]
        self.assertEqual(
            max(receiver["timeline"]["unexpected_bytes"]), receiver["unexpected_peak_bytes"]
        )
        self.assertLessEqual(len(receiver["timeline"]["unexpected_bytes"]), 256)

    def test_relief(self):
        self.assert_first(
            self.report("head_to_head 3000", "finished", "256k"), "spill", line("flood"), "on disk"
        )

    def test_a_slow_rank(self):
        self.assert_first(
            self.report("late 500", "finished"),
            "waiting",
            "waiting for rank 0 in MPI_Bcast",
            line("late"),
        )

    def test_a_slow_rank_behind_a_chain_of_neighbours(self):
        self.assert_first(
            self.report("chain 500", "finished"),
            "waiting",
            "ranks 0-2",
            "waiting for rank 3 in MPI_Recv",
            line("chain"),
        )

    def test_a_deadlock(self):
        report = self.report("wrong_tag", "deadlocked")
        self.assert_first(
            report,
            "deadlock",
            "rank 0 waits in MPI_Recv",
            line("wrong_tag"),
            "only the tag differs",
        )
        self.assertIn(
            {"ranks": "rank 0", "size": 1, "example": 0, "cause": True}, report["graph"]["nodes"]
        )
        self.assertEqual(
            [rank["call"] for rank in report["ranks"]], ["MPI_Recv"] + 3 * ["MPI_Barrier"]
        )

    def test_an_abort(self):
        self.assert_first(
            self.report("aborted", "aborted"), "abort", line("aborted"), "rank 3", "error code 7"
        )

    def test_unreceived_messages(self):
        self.assert_first(
            self.report("unreceived", "finished"), "unreceived", "3 messages", "tag 8"
        )


class TwoHosts(OneHost):
    def record(self, ranks, scenario, budget):
        settings = f"WEIR_REPORT=job.json WEIR_BUDGET={budget}"
        return self.on_two_hosts(f'{settings} launch hydra {ranks} "$SCENARIOS" {scenario}')


class Files(Case):
    def test_a_crash_keeps_its_counts(self):
        self.assertEqual(self.play(2, "crashed 10", "--report", "job.json").returncode, 137)
        report = json.loads((self.folder / "job.json").read_text())
        self.assertEqual((report["ending"], report["findings"][0]["kind"]), ("killed", "killed"))
        self.assertEqual(report["traffic"]["cells"], [[0, 1, 20, 160000], [1, 0, 20, 160000]])

    def test_a_job_that_is_kept_alive_has_its_report_at_once(self):
        self.start(2, "ring", "--on-deadlock", "wait", "--report", "job.json")
        self.eventually(lambda: "the report is in job.json" in self.output())
        report = json.loads((self.folder / "job.json").read_text())
        self.assertEqual((report["ending"], report["findings"][0]["kind"]), ("running", "deadlock"))

    def test_a_bad_path_stops_the_job_before_it_runs(self):
        (self.folder / "folder.html").mkdir()
        for path, message in (
            ("job.txt", "ends in .html|.json"),
            ("no/job.html", "No such file"),
            ("folder.html", "Is a directory"),
        ):
            result = self.play(2, "chatter", "--report", path)
            self.assertNotEqual(result.returncode, 0)
            self.assert_has(result.stderr, f'"{path}"', message)
            self.assertEqual(result.stdout, "")


class Page(Case):
    def draw(self, ranks, scenario, *flags, program=SCENARIOS):
        """The job's exit status, and what the page's script has made of its main element."""
        result = self.run_command(
            MPIEXEC, "-n", ranks, "--report", "job.html", *flags, program, *scenario.split()
        )
        return result.returncode, self.open_page()

    def open_page(self):
        self.assertNotRegex(
            (self.folder / "job.html").read_text(), r"<link|<img|<script src|url\([^#]"
        )
        browser = self.run_command(
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--enable-logging=stderr",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={self.folder}/profile",
            "--dump-dom",
            (self.folder / "job.html").as_uri(),
        )
        self.assertNotIn("CONSOLE", browser.stderr)
        main = browser.stdout.partition("<main>")[2].partition("</main>")[0]
        self.assertNotRegex(main, "NaN|undefined|Infinity")
        return main

    def test_a_flood_of_3_ranks(self):
        status, page = self.draw(3, "flood 4000", "--budget", "1m")
        self.assertEqual(status, 0)
        self.assertEqual(
            re.findall(r'<section id="(\w+)"', page),
            ["findings", "queues", "traffic", "sizes", "sites"],
        )
        self.assert_has(
            page,
            "held back by rank 0",
            "budget, 1 MiB",
            "8,000 point-to-point messages",
            "<canvas",
            "8,000 messages of up to 1 KiB",
            "eager limit on a host, 256 KiB",
            "MPI_Send",
            line("flood"),
        )

    def test_a_deadlock_of_320_ranks(self):
        status, page = self.draw(320, "wrong_tag")
        self.assertEqual(status, DEADLOCK_STATUS)
        self.assert_has(
            page,
            "none of the 320 ranks",
            'id="waits"',
            "box cause",
            "rank 0: waiting in MPI_Recv(source 1, tag 12)",
        )
        self.assertLess(page.count('class="box'), 5)

    def test_a_simulated_job_of_17000_ranks(self):
        size = 17000
        result = self.run_command(BUILD / "tests/large_report", size, self.folder)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

        report = json.loads((self.folder / "job.json").read_text())
        self.assertEqual((report["version"], report["ending"]), (1, "deadlocked"))
        self.assertEqual(
            [(rank["rank"], rank["pid"], rank["state"]) for rank in report["ranks"]],
            [(rank, 1000 + rank, "waiting") for rank in range(size)],
        )
        for rank in report["ranks"]:
            peak_bytes = max(rank["timeline"]["unexpected_bytes"])
            self.assertEqual(peak_bytes, rank["unexpected_peak_bytes"])
        sent = size * (size + 1) // 2
        self.assertEqual(sum(cell[2] for cell in report["traffic"]["cells"]), sent)
        self.assertEqual(report["sizes"], [{"up_to_bytes": 8, "messages": sent, "bytes": 8 * sent}])
        self.assertEqual(
            sorted((site["ranks"], site["calls"]) for site in report["sites"]),
            [(size, size * calls) for calls in range(1, 41)],
        )

        self.assertLess((self.folder / "job.html").stat().st_size, 200_000)
        self.assert_has(
            self.open_page(),
            "17,000 ranks on 170 hosts, deadlocked",
            "verbs (mlx5_0)",
            "rank 16999 spent 100% of the run waiting for rank 16998",
            "ranks 0-16999: waiting in MPI_Recv",
            "rank 16993, up to 2 MiB",
            "most of any other (16,995), up to 1 KiB",
            f"{sent:,} point-to-point messages",
        )

    def test_names_stay_text(self):
        name = "<img src=x onerror=alert(1)>"
        _, page = self.draw(
            2, "wrong_communicator", program=shutil.copy(SCENARIOS, self.folder / name)
        )
        self.assertNotIn("<img", page)
        self.assert_has(
            page,
            f"<h1>{html.escape(name)}</h1>",
            "on &lt;/script&gt;&lt;img src=x&gt;",
            "Time by call site",
        )


unittest.main()
