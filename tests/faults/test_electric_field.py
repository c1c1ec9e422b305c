"""A uniform electric field acts as in GROMACS: unscreened by epsilon-r, also on a virtual site, and with no energy or
virial. The values are those of GROMACS 2026.3 for field/, and it wrote topol.tpr."""

import math
import shutil
from pathlib import Path

from program import ProgramTest

HERE = Path(__file__).resolve().parent
BACKENDS = ("reference", "cpu", "emulated32", "emulated64")
FORCES = (
    (16.1403, 18.9661, -53.4076),
    (-11.6509, 5.3492, 28.3205),
    (0, 0, 0),
    (14.4443, -10.8453, -37.8880),
    (-18.9337, -13.4700, 62.9751),
)
AT_STEP_50 = {"potential": -22.707663, "kinetic": 18.446611, "pressure_xx": -8.588944, "pressure_zz": 8.801237}


class ElectricField(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "field", self.folder, dirs_exist_ok=True)
        (self.folder / "tiny.yaml").write_text(self.call("init", "topol.top", "conf.gro", "--mdp=md.mdp").stdout)

    def assert_follows_gromacs(self, *words):
        self.simulate("--overwrite", *words)
        for name, value in AT_STEP_50.items():
            self.assertAlmostEqual(float(self.rows()[-1][name]), value, delta=1e-3, msg=name)

    def test_every_back_end_has_gromacs_s_forces_energies_and_pressure(self):
        for backend in BACKENDS:
            with self.subTest(backend):
                self.call("energy", "tiny.yaml", "--forces=forces.txt", "--backend", backend, "--threads=1")
                lines = (self.folder / "forces.txt").read_text().splitlines()
                self.assertEqual(len(lines), len(FORCES))
                for line, force in zip(lines, FORCES):
                    self.assertLess(math.dist([float(word) for word in line.split()], force), 1e-3)
                self.assert_follows_gromacs("--backend", backend)

    def test_a_tpr_has_its_field(self):
        (self.folder / "tiny.yaml").write_text(self.call("init", "topol.tpr").stdout)
        self.assert_follows_gromacs()

    def test_it_acts_beside_pulling_and_adds_no_column(self):
        pull = ("--set=groups={a: {atoms: 4}, b: {atoms: 5}}", "--set=pull=[{groups: [a, b], force_constant: 0}]")
        self.simulate("--set=electric_field=[0, 0, 0]", "--output=without", *pull)
        for backend in BACKENDS[:3]:
            self.assert_follows_gromacs("--backend", backend, *pull)
            self.assertEqual(list(self.rows()[0]), list(self.rows("without")[0]))

    def test_a_resumed_run_keeps_its_field(self):
        self.simulate("--steps=23")
        self.assertIn(
            "electric_field was", self.simulate("--resume", "--set=electric_field=[0, 0, 1]", status=2)["log"]
        )
        self.assert_as_if_never_stopped(self.simulate("--resume"))

    def test_a_field_that_changes_in_time_is_refused(self):
        sound = (self.folder / "md.mdp").read_text()
        for numbers, named in (("0.3 2 0 0", "oscillating"), ("0.3 0 1 0.5", "pulsed"), ("0.3", "four numbers")):
            (self.folder / "md.mdp").write_text(sound.replace("0.3 0 0 0", numbers))
            done = self.call("init", "topol.top", "conf.gro", "--mdp=md.mdp", status=2)
            self.assertRegex(done.stderr, f"md.mdp:11: electric-field-x.*{named}")

    def test_temperatures_cannot_be_exchanged_in_it(self):
        words = ("--set=thermostat={tau: 1}", "--set=vary={thermostat.temperature: [300, 310]}")
        self.assertIn("no potential energy", self.simulate(*words, "--set=exchange.interval=10", status=2)["log"])

    def test_langevin_dynamics_must_not_hide_the_drift_of_a_net_charge(self):
        (self.folder / "topol.top").write_text((HERE / "field/topol.top").read_text().replace("CL 1 -1", "CL 1 0"))
        langevin = "--set=thermostat={type: langevin}"
        self.assertIn("drags a net charge of 1 e", self.simulate(langevin, status=2)["log"])
        self.simulate(langevin, "--set=dynamics.com_interval=0")
