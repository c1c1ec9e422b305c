"""Pull coordinates are GROMACS's, on every back end and by every route.

bilayer/ drifts through the periodic boundary, while the atom that first marks its middle leaves the mid-plane. Its
three coordinates have head groups as a reference, weights on a repeated atom with a window beyond half the box, and a
virtual site. The values are those of GROMACS 2026.3, which also wrote topol.tpr.
"""

import csv
import json
import shutil
from pathlib import Path

from program import ProgramTest

HERE = Path(__file__).resolve().parent
BACKENDS = ("reference", "cpu", "emulated32", "emulated64")
GROMACS = {0: (1, 8.33333, 1.42829), 100: (1.34991, 8.68839, 1.17001), 200: (1.04121, 8.36893, 1.02282)}
HEADS = "--set=pull=[{groups: [heads, drug], axes: z, force_constant: 100}]"


class PullingTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "bilayer", self.folder, dirs_exist_ok=True)
        self.translate()

    def translate(self, status=0):
        done = self.call("init", "topol.top", "conf.gro", "--mdp=md.mdp", "--index=index.ndx", status=status)
        (self.folder / "tiny.yaml").write_text(done.stdout)
        return done.stderr

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        (self.folder / name).write_text(text.replace(old, new))

    def column(self, name, folder="out"):
        with open(self.folder / folder / "pull.csv", newline="") as lines:
            return {int(row["step"]): float(row[name]) for row in csv.DictReader(lines)}

    def first_value(self, *words):
        self.simulate("--steps=0", "--overwrite", *words)
        return self.column("coordinate_1")[0]

    def assert_follows_gromacs(self):
        for step, values in GROMACS.items():
            for number, value in enumerate(values, 1):
                self.assertAlmostEqual(self.column(f"coordinate_{number}")[step], value, delta=2e-4)


class Centres(PullingTest):
    def test_every_back_end_follows_gromacs(self):
        for backend in BACKENDS:
            with self.subTest(backend):
                self.simulate("--backend", backend, "--overwrite")
                self.assert_follows_gromacs()
                self.assertAlmostEqual(float(self.rows()[0]["pull"]), 2.69445, delta=1e-3)

    def test_a_tpr_follows_gromacs(self):
        (self.folder / "tiny.yaml").write_text(self.call("init", "topol.tpr").stdout)
        self.simulate()
        self.assert_follows_gromacs()
        self.assertEqual(list(self.column("force_1")), list(range(0, 201, 20)))

    def test_the_table_has_the_shorter_of_gromacs_s_intervals(self):
        for interval, rows in ((100, [0, 20, 40]), (15, [0, 15, 30]), (0, [0, 20, 40])):
            shutil.copy(HERE / "bilayer/md.mdp", self.folder)
            self.edit("md.mdp", "nstxout = 100", f"nstxout = {interval}")
            self.translate()
            self.simulate("--steps=40", "--overwrite")
            self.assertEqual(list(self.column("force_1")), rows)

    def test_a_resumed_run_keeps_its_centres(self):
        """By step 163, atom 3 is so far from the middle that it would split the head groups."""
        for backend in BACKENDS[:3]:
            with self.subTest(backend):
                self.simulate("--backend", backend, "--overwrite", "--steps=163")
                self.assert_as_if_never_stopped(self.simulate("--backend", backend, "--resume"), "--backend", backend)
                self.assertEqual(self.files()["pull.csv"], self.files("whole")["pull.csv"])

    def test_centres_move_with_an_exchanged_state(self):
        words = (
            "--set=thermostat={type: langevin, temperature: 300, tau: 1000}",
            "--set=vary={pull.0.start: [1.2, 1.3]}",
            "--set=exchange.interval=20",
        )
        whole = self.simulate(*words, "--output=whole")
        self.assertGreater(whole["exchange"]["accepted"][0], 5)
        self.simulate(*words, "--steps=163")
        self.assertEqual(self.simulate(*words, "--resume")["state_hash"], whole["state_hash"])
        for replica in ("out/replica_000", "out/replica_001"):
            self.assertAlmostEqual(self.column("coordinate_1", replica)[200], 1.2, delta=0.5)

    def test_head_groups_have_their_centre_in_the_bilayer_by_default(self):
        self.assertAlmostEqual(self.first_value(HEADS), 1, delta=1e-5)
        self.assertIn("the centre of 'heads' is at z = 3.600 nm", self.simulate(HEADS, "--overwrite")["log"])

    def test_the_reference_atom_chooses_the_centre(self):
        self.assertAlmostEqual(self.first_value(HEADS, "--set=pull.0.first_pbc_atom=1"), 2.6, delta=1e-5)
        self.assertIn("only 16 atoms", self.simulate(HEADS, "--set=pull.0.first_pbc_atom=17", status=2)["log"])

    def test_the_width_of_the_box_across_the_pull_does_not_count(self):
        self.edit("conf.gro", "   3.000   3.000", "  20.950  20.950")
        self.edit("conf.gro", "4.0 4.0 7.2", "40 40 7.2")
        for backend in BACKENDS[:3]:
            self.assertAlmostEqual(self.first_value(HEADS, "--backend", backend), 1, delta=1e-5)

    def test_what_cannot_be_computed_is_refused(self):
        for old, new, named in (
            ("group1-pbcatom = 3", "group1-pbcatom = -1", "cosine weighting"),
            ("group1-pbcatom = 3", "group1-pbcatom = 2.5", "pull-group1-pbcatom"),
            ("1 2 3 0.5 1", "1 2 3 0.5", "has 4 numbers, but the group 'shuffled' has 5 atoms"),
            ("1 2 3 0.5 1", "0 0 0 0 0", "add up to 0"),
        ):
            self.edit("md.mdp", old, new)
            self.assertIn(named, self.translate(status=2))
            shutil.copy(HERE / "bilayer/md.mdp", self.folder)

    def test_a_group_may_be_replicated_only_across_the_pull(self):
        self.assertAlmostEqual(self.first_value(HEADS, "--set=system.replicate=[2, 1, 1]"), 1, delta=1e-5)
        done = self.simulate(HEADS, "--set=system.replicate=[1, 1, 2]", "--overwrite", status=2)
        self.assertIn("repeats its groups along a pulled axis", done["log"])

    def test_a_periodic_direction_needs_a_constant_box(self):
        coupled = ("--set=thermostat={temperature: 300}", "--set=barostat={pressure: 1}")
        self.assertIn("constant box", self.simulate(*coupled, status=2)["log"])


class References(PullingTest):
    def test_a_negative_distance_stops_the_run(self):
        self.assertIn("cannot be negative", self.simulate(HEADS, "--set=pull.0.offset=-1.5", status=2)["log"])
        for backend in BACKENDS[:3]:
            log = self.simulate(HEADS, "--set=pull.0.rate=-1", "--backend", backend, "--overwrite", status=3)["log"]
            self.assertRegex(log, "step 51: the reference of a pulled distance has become negative")

    def test_a_reference_beyond_reach_gets_a_warning(self):
        for change, warned in (("pull.0.start=3.5", 0), ("pull.0.start=3.6", 1), ("vary={pull.0.start: [1, 3.6]}", 1)):
            log = self.simulate(HEADS, "--set", change, "--steps=0", "--overwrite")["log"]
            self.assertEqual(log.count("a reference lies beyond half the box"), warned)

    def test_init_chooses_the_image_along_a_periodic_direction(self):
        for line, value in (("pull-coord2-type = constant-force", 8.33333), ("pull-coord2-start = yes", 15.5333)):
            (self.folder / "md.mdp").write_text((HERE / "bilayer/md.mdp").read_text() + line)
            self.translate()
            self.simulate("--steps=0", "--overwrite")
            self.assertAlmostEqual(self.column("coordinate_2")[0], value, delta=1e-4)

    def test_each_window_starts_from_its_own_coordinates(self):
        words = (HEADS, "--set=system.replica_coordinates=[moved.gro, conf.gro]")
        self.simulate(*words, "--steps=20")
        self.simulate(*words, "--steps=40", "--resume", "--set=system.coordinates=moved.gro")
        for replica, start in (("out/replica_000", 1.3), ("out/replica_001", 1)):
            for step in (0, 20, 40):
                self.assertAlmostEqual(self.column("reference_1", replica)[step], start)

    def test_a_run_of_version_1_1_keeps_its_centres_and_references(self):
        done = self.call("run", "stored.yaml", "--resume", "--steps=60", "--backend=cpu", "--threads=1", "--json")
        self.assertEqual(json.loads(done.stdout)["replicas"][1]["first_step"], 20)
        self.call("run", "stored.yaml", "--resume", "--steps=100", "--backend=cpu", "--threads=1")
        self.assertAlmostEqual(self.column("reference_1", "stored/replica_001")[100], 2.6)
        self.assertAlmostEqual(self.column("coordinate_1", "stored/replica_001")[100], 2.864284, delta=1e-4)
