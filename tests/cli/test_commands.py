"""The commands, flags and files that scripts rely on."""

import json
import os
import pty
import statistics

from program import FRAMES, ON_CPU, ProgramTest

TERMS = "bond angle dihedral cmap lj14 coulomb14 lj coulomb dispersion_correction restraint".split()


class Commands(ProgramTest):
    def test_help_and_version(self):
        self.assertIn("tallymd bench small", self.call("--help").stdout)
        self.assertIn("--max-hours", self.call("run", "--help").stdout)
        self.assertRegex(self.call("--version").stdout, r"(?s)^tallymd \d.*host_compiler.*gpu_targets")

    def test_bad_usage(self):
        for words, named in (
            ((), "command"),
            (("fly",), "fly"),
            (("run",), "CONFIG"),
            (("bench", "smal"), "smal"),
            (("energy", "absent.yaml"), "absent.yaml"),
            (("run", "tiny.yaml", "--steps", "-1"), "--steps"),
            (("run", "tiny.yaml", "--steps", "1e3"), "--steps"),
            (("run", "tiny.yaml", "--max-hours", "nan"), "--max-hours"),
            (("run", "tiny.yaml", "--backend", "abacus"), "abacus"),
            (("run", "tiny.yaml", "--set", "dynamics.stpes=1"), "dynamics.steps"),
        ):
            with self.subTest(words):
                done = self.call(*words, status=2)
                self.assertEqual(done.stdout, "")
                self.assertIn(named, done.stderr)
        self.assertFalse(self.out.exists())

    def test_energy(self):
        words = ("energy", "--set", "accumulation={nonbonded: fixed, bonded: cas}", "tiny.yaml", *ON_CPU)
        result = json.loads(self.call(*words, "--json", "--forces", "f.txt").stdout)
        self.assertEqual((result["atoms"], result["backend"], result["accumulation"]), (85, "cpu", "mixed"))
        self.assertEqual(result["accumulation_by_kernel"]["bonded"], "cas")
        self.assertEqual(list(result["energy"]), [*TERMS, "potential"])
        self.assertAlmostEqual(sum(result["energy"][term] for term in TERMS), result["energy"]["potential"])
        self.assertEqual([len(line.split()) for line in (self.folder / "f.txt").read_text().splitlines()], [3] * 85)
        self.assertIn(f"{result['energy']['potential']:.4f}", self.call(*words).stdout)

    def test_bench_finds_its_configs_and_writes_nothing(self):
        before = self.files(".")
        report = json.loads(self.call("bench", "water", "tiny.yaml", "--steps", "5", "--json", *ON_CPU).stdout)
        self.assertEqual([(r["system"], r["atoms"]) for r in report["results"]], [("water", 3000), ("tiny.yaml", 85)])
        for result in report["results"]:
            self.assertAlmostEqual(result["ns_per_day"] * result["us_per_step"], 172_800, places=3)
            self.assertEqual(result["ns_per_day"], statistics.median(result["ns_per_day_repeats"]))
        self.assertLessEqual({"version", "host_compiler", "device_compiler", "flags", "runtime"}, set(report["build"]))
        self.assertEqual(self.files("."), before)

    def test_run_writes_its_files(self):
        folder = 'a: "b" #c\\d'
        result = self.simulate("--output", folder, "--steps", "010", "--set=output.energy_interval=5", *FRAMES)
        self.assertEqual((result["step"], result["status"]), (10, "finished"))
        self.assertGreater(result["ns_per_day"], 0)
        files, rows = self.files(folder), self.rows(folder)
        self.assertLessEqual({"energy.csv", "traj.xtc", "final.gro", "state.ckpt", "run.json"}, set(files))
        self.assertEqual([(row["step"], row["time"]) for row in rows], [("0", "0"), ("5", "0.01"), ("10", "0.02")])
        row = {key: float(value) for key, value in rows[-1].items()}
        self.assertAlmostEqual(row["total"], row["potential"] + row["kinetic"], places=5)
        self.assertAlmostEqual(row["density"] * row["volume"], (45.008 + 27 * 18.016) * 1.660539, places=3)
        report = json.loads(files["run.json"])
        self.assertEqual(report["state_hash"], result["state_hash"])
        # Its settings are a config that repeats the run.
        (self.folder / "tiny.yaml").write_text(json.dumps(report["settings"], ensure_ascii=False))
        self.assertEqual(self.simulate("--output", "again")["state_hash"], result["state_hash"])

    def test_a_terminal_gets_a_bar_and_a_log_does_not(self):
        screen, terminal = pty.openpty()
        words = ("run", "tiny.yaml", "--overwrite", *ON_CPU)
        done = self.call(*words, stderr=terminal, env={**os.environ, "TERM": "xterm"})
        self.assertRegex(os.read(screen, 1 << 16).decode(), r"\[[# ]+\] +\d+% .* ns/day .* left")
        os.close(screen)
        os.close(terminal)
        self.assertRegex(done.stdout, r"[\d.]+ ns/day\n$")
        self.assertNotIn("\x1b", self.call(*words).stderr)

    def test_one_stage_starts_the_next(self):
        self.simulate("--output", "first")
        last = float(self.rows("first")[-1]["potential"])
        for name, tolerance in (("state.ckpt", 0.01), ("final.gro", 5)):
            start = f"--set=system.coordinates=first/{name}"
            result = self.simulate("--overwrite", "--steps", "0", start, "--set=thermostat.temperature=310")
            self.assertIn("velocities: from", result["log"])
            self.assertAlmostEqual(float(self.rows()[0]["potential"]), last, delta=tolerance)
            before = self.files("first")
            self.assertIn("an input", self.simulate("--output", "first", "--overwrite", start, status=2)["log"])
            self.assertEqual(self.files("first"), before)

    def test_replicas_are_independent_and_one_failure_spares_the_rest(self):
        single = self.simulate("--output", "single")
        result = self.simulate("--set=vary={barostat.pressure: [1, 1e6, 1]}", status=3)
        first, second, third = result["replicas"]
        self.assertEqual([r["status"] for r in (first, second, third)], ["finished", "failed", "finished"])
        self.assertIn("unstable", second["error"])
        self.assertEqual(first["state_hash"], single["state_hash"])
        self.assertNotEqual(first["state_hash"], third["state_hash"])
        self.assertEqual(self.rows("out/replica_002")[-1]["step"], "100")

    def test_srun_without_mpi_still_deals_the_replicas(self):
        task = {**os.environ, "SLURM_PROCID": "1", "SLURM_NTASKS": "2"}
        for name, more, expected in (("script", {}, [0, 1, 2, 3]), ("step", {"SLURM_STEP_NUM_TASKS": "2"}, [1, 3])):
            result = self.simulate("--output", name, "--set=replicas=4", "--steps", "1", env={**task, **more})
            self.assertEqual([replica["replica"] for replica in result["replicas"]], expected)
