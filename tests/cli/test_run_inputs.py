"""A .tpr in place of a config, and chains of stages that `init -o` writes."""

import json
import shutil

from program import HERE, ON_CPU, ProgramTest

EXACT = ("--backend=reference", "--set=pme.splitting=gaussian", "--json")
INIT = ("init", "sample.top", "--mdp=sample.mdp", "--index=sample.ndx", "--reference=targets.gro")

# Those of GROMACS 2022.5 in double precision. The forces are 2026.3's, since 2022.5 loses that on a site of type 1.
BEAD_ENERGIES = {
    "bond": 12.82698,
    "angle": 5.77168,
    "dihedral": 4.75894,
    "lj14": -0.506496,
    "coulomb14": 1.32160,
    "lj": -8.79369,
    "coulomb": 4.31570,
    "restraint": 32.3935,
}


class RunInputs(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "../input/data/tpr", self.folder, dirs_exist_ok=True)

    def energies(self, *words):
        return json.loads(self.call("energy", *EXACT, *words).stdout)["energy"]

    def test_a_tpr_gives_the_energies_of_its_sources(self):
        self.call(*INIT, "sample.gro", "-o", "md.yaml")
        for name in ("2019", "2022", "2022-double", "2024", "2025", "2026"):
            # GROMACS 2022 took the centre under com over the restrained atoms alone, as input version 1 does.
            keys = ("restraint_scaling=com", "input_version=1") if "double" in name else ("restraint_scaling=all",)
            expected = self.energies("md.yaml", *(f"--set=system.{key}" for key in keys))
            found = self.energies(f"{name}.tpr")
            for term, energy in expected.items():
                with self.subTest(name=name, term=term):
                    self.assertNotEqual(energy, 0)
                    self.assertAlmostEqual(found[term], energy, delta=1e-8 if "double" in name else 2e-3)

    def numbers(self, name):
        return [float(word) for word in (self.folder / name).read_text().split()]

    def test_beads_with_terms_between_their_molecules_agree_with_gromacs(self):
        self.call("init", "beads.top", "beads.gro", "--mdp=beads.mdp", "--reference=beads-targets.gro", "-o", "b.yaml")
        cases = [("b.yaml", backend) for backend in ("reference", "cpu", "emulated32", "emulated64")]
        for config, backend in [*cases, ("2022-beads.tpr", "reference"), ("2026-beads.tpr", "reference")]:
            with self.subTest(config=config, backend=backend):
                done = self.call("energy", config, "--json", f"--backend={backend}", "--forces=forces.txt")
                for term, expected in BEAD_ENERGIES.items():
                    self.assertAlmostEqual(json.loads(done.stdout)["energy"][term], expected, delta=5e-4, msg=term)
                found, expected = self.numbers("forces.txt"), self.numbers("beads-forces.txt")
                self.assertEqual(len(found), len(expected))
                self.assertLess(max(abs(a - b) for a, b in zip(found, expected)), 0.01)

    def test_the_permittivity_divides_every_coulomb_energy(self):
        for method in ("pme", "reaction-field"):
            last = f"--set=nonbonded.electrostatics={method}"
            vacuum = self.energies("2026.tpr", "--set=nonbonded.epsilon_rf=4", last)
            medium = self.energies("2026.tpr", "--set=nonbonded.epsilon_rf=60", "--set=nonbonded.epsilon_r=15", last)
            for term in ("coulomb", "coulomb14"):
                self.assertAlmostEqual(15 * medium[term], vacuum[term], delta=1e-7)

    def test_a_substitution_is_a_note_or_under_strict_an_error(self):
        for words in (("energy", "2026.tpr", *ON_CPU), ("init", "2026.tpr")):
            self.assertRegex(self.call(*words).stderr, "note: .*Parrinello-Rahman is REPLACED by c-rescale")
            self.assertIn("use c-rescale", self.call(*words, "--strict", status=2).stderr)

    def test_init_gives_a_box_to_coordinates_without_one(self):
        lines = (self.folder / "sample.gro").read_text().splitlines()
        (self.folder / "open.gro").write_text("\n".join([*lines[:-1], "0 0 0"]))
        self.assertIn("--box", self.call("init", "sample.top", "open.gro", status=2).stderr)
        config = self.call("init", "sample.top", "open.gro", "--box", "3", "4", "5.5").stdout
        self.assertIn("\n  box: [3, 4, 5.5]", config)
        self.assertIn("in a box of 66.0 nm^3", config)

    def test_a_chain_is_written_before_it_runs(self):
        self.call("init", "2026.tpr", "-o", "stages/first.yaml")
        self.call(*INIT, "stages/first/final.gro", "-o", "stages/second.yaml")
        for stage in ("first", "second"):
            self.call("run", f"stages/{stage}.yaml", "--steps=4", *ON_CPU)
        self.assertTrue((self.folder / "stages/second/final.gro").exists())
        self.assertIn("sample.mdp", self.call(*INIT, "sample.gro", "-o", "sample.mdp", status=2).stderr)
