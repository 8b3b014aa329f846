"""The scripts in bench/, as a user runs them. TFMINI_BINARY_DIR names the build folder."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TFMINI_BINARY_DIR", ROOT / "build"))


def row(p50_ms=10.0, name="a", **rest):
    figures = {"p50_ms": p50_ms, "spread": 0.01, "load_ms": 50, "first_run_ms": 20, "peak_rss_mb": 100}
    return {"run_name": name, "run_type": "iteration", "real_time": 1, "time_unit": "ms", **figures, **rest}


class ScriptTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def expect(self, status, text, script, *arguments):
        command = [sys.executable, "-B", "-m", f"bench.{script}", *arguments]
        run = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(run.returncode, status, run.stdout)
        self.assertRegex(run.stdout, text)


class Compare(ScriptTest):
    def compare(self, status, text, old, new, *arguments):
        files = [
            self.write(name, json.dumps({"context": {}, "benchmarks": rows}))
            for name, rows in (("old", old), ("new", new))
        ]
        self.expect(status, text, "compare", *files, *arguments)

    def test_a_real_result_equals_itself(self):
        result = self.folder / "result.json"
        arguments = ["--model=tiny_mlp", "--benchmark_min_time=0", "--benchmark_repetitions=2", f"--json={result}"]
        subprocess.run([BUILD / "tfmini-bench", *arguments], check=True, capture_output=True)
        self.expect(0, "compared: 1, regressions: 0", "compare", result, result)

    def test_flags_time_start_and_memory(self):
        self.compare(1, r"time_ms .* \+20.0% .* REGRESSION", [row()], [row(12)])
        self.compare(1, "start_ms .* REGRESSION", [row()], [row(load_ms=100)])
        self.compare(1, "peak_rss_mb .* REGRESSION", [row()], [row(peak_rss_mb=110)])

    def test_a_kernel_is_judged_by_its_real_time(self):
        kernel = {"run_name": "k", "run_type": "iteration", "real_time": 100, "time_unit": "us"}
        self.compare(1, "0.1 .* 0.2 .* REGRESSION", [kernel], [{**kernel, "real_time": 200}])

    def test_passes_gains_noise_and_what_is_under_the_threshold(self):
        self.compare(0, "better", [row()], [row(5)])
        self.compare(0, "regressions: 0", [row()], [row(10.4)])
        self.compare(0, "regressions: 0", [row()], [row(12)], "--threshold=25")
        self.compare(0, "regressions: 0", [row(spread=0.3)], [row(12, spread=0.3)])
        self.compare(0, "regressions: 0", [row(8), row(10), row(12)], [row(10), row(12), row(13)])

    def test_a_new_failure_counts_and_a_missing_row_is_named(self):
        self.compare(1, "FAILS: a: no memory", [row()], [row(error_occurred=True, error_message="no memory")])
        self.compare(0, "only in the old result: b", [row(), row(name="b")], [row()])

    def test_refuses_what_cannot_be_compared(self):
        self.compare(2, "no benchmark in common", [row()], [row(name="b")])
        self.expect(2, "is not a result of tfmini-bench", "compare", self.write("a", "[]"), self.write("b", "text"))
        self.expect(2, "No such file", "compare", self.folder / "none", self.folder / "none")


class Chart(ScriptTest):
    def chart(self, status, text, times):
        self.expect(status, text, "chart", self.write("times", times), self.folder / "chart.svg")

    @unittest.skipUnless(find_spec("matplotlib"), "needs matplotlib")
    def test_draws_the_ratio_to_the_fastest_correct_peer(self):
        times = [("tfmini", 2, "ok"), ("slow", 9, "ok"), ("fast", 3, "ok"), ("hasty", 1, "wrong")]
        results = [{"model": "m", "runtime": name, "p50_ms": ms, "status": status} for name, ms, status in times]
        for text in ("# ms\nm tfmini 2\nm slow 9\nm, a fast one, 3\n", json.dumps({"results": results})):
            self.chart(0, ".*", text)
            self.assertIn("1.50×", (self.folder / "chart.svg").read_text(encoding="utf-8"))

    def test_refuses_bad_tables(self):
        self.chart(1, "line 2 is not a model, a runtime and milliseconds", "m tfmini 2\nm peer\n")
        self.chart(1, "a time cannot be 0", "m tfmini 0\n")
        self.chart(1, "no model has a time both", "m tfmini 2\n")


@unittest.skipUnless(find_spec("numpy"), "needs NumPy")
class Peers(ScriptTest):
    def setUp(self):
        super().setUp()
        subprocess.run([BUILD / "tfmini-bench", "--model=tiny_mlp", f"--export={self.folder}"], check=True)
        self.case = self.folder / "tiny_mlp"

    def peers(self, status, text, *arguments):
        self.expect(status, text, "peers", self.case, f"--build={BUILD}", "--seconds=0.001", *arguments)

    def test_a_peer_is_right_or_absent(self):
        self.peers(0, "tfmini .* ok", "--peers=openvino", f"--json={self.folder / 'peers.json'}")
        report = json.loads((self.folder / "peers.json").read_text())
        self.assertIn("processor", report["context"])
        self.assertEqual(report["results"][1]["status"], "ok" if find_spec("openvino") else "absent")

    def test_a_wrong_answer_is_flagged(self):
        import numpy as np

        np.savez(self.case / "expected.npz", output=np.load(self.case / "expected.npz")["output"] * 1.01)
        self.peers(1, "tfmini .* wrong", "--peers=openvino")

    def test_refuses_bad_arguments(self):
        self.peers(2, "--peers takes .* not 'pytorch'", "--peers=pytorch")
        self.peers(2, "--rounds cannot be 0", "--rounds=0")
        self.expect(2, "tfmini-bench --export writes", "peers", self.folder, f"--build={BUILD}")


if __name__ == "__main__":
    unittest.main()
