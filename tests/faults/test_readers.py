"""Files whose parts disagree, or whose meaning is easily dropped. The energies are sander's or GROMACS's."""

import json
import math
import os
import shutil
from pathlib import Path

from program import ON_CPU, ProgramTest

HERE = Path(__file__).resolve().parent


class Readers(ProgramTest):
    def use(self, fault):
        shutil.copytree(HERE / fault, self.folder, dirs_exist_ok=True)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        (self.folder / name).write_text(text.replace(old, new))

    def energy(self, *overrides):
        """Returns the energy by term, and keeps the warnings."""
        done = self.call("energy", "md.yaml", "--json", "--backend=reference", *(f"--set={o}" for o in overrides))
        self.warnings = "\n".join(line for line in done.stderr.splitlines() if "warning" in line)
        return json.loads(done.stdout)["energy"]

    def init(self, *words):
        (self.folder / "md.yaml").write_text(self.call("init", *words).stdout)

    def test_a_negative_periodicity_chains_to_the_next_type(self):
        self.use("negative_periodicity")
        self.assertAlmostEqual(self.energy()["dihedral"], 24.3011, delta=0.005)
        self.assertIn("negative periodicity", self.warnings)
        self.edit("a.prmtop", "-2.00000000E+00  1.0", "-2.00000000E+00 -1.0")
        self.assertIn("no type follows", self.call("energy", "md.yaml", status=2).stderr)

    def test_a_pair_that_the_exclusions_lack_counts_once(self):
        self.use("pair_not_excluded")
        self.assertAlmostEqual(self.energy()["potential"], 25.327, delta=0.02)
        self.assertIn("atoms 1 and 4 are a 1-4 pair", self.warnings)
        self.edit("a.prmtop", "       2       3       3       4       4", "       0       0       3       4       4")
        self.assertAlmostEqual(self.energy()["potential"], 25.327, delta=0.02)

    def test_a_hydrogen_with_a_wrong_atomic_number_is_constrained(self):
        self.use("wrong_atomic_number")
        wrong = self.energy("constraints.bonds=h-bonds")
        self.assertIn("H1", self.warnings)
        self.edit("topol.top", " 2 3.024", " 1 3.024")
        self.assertEqual(self.energy("constraints.bonds=h-bonds"), wrong)

    def test_a_repeated_type_9_line_counts_once_with_a_warning(self):
        self.use("repeated_type9")
        repeated = self.energy()
        self.assertIn("topol.top:11", self.warnings)
        self.edit("topol.top", "10 1\nHC CT CT OH 9 180 10 1", "10 1")
        self.assertEqual(self.energy(), repeated)

    def test_a_restart_without_angles_takes_the_topologys(self):
        self.use("octahedron")
        self.assertIn("20.8 nm^3", self.call("init", "a.prmtop", "a.rst7").stdout)
        self.edit("a.prmtop", "       2       4       0\n", "       3       4       0\n")
        self.assertIn("not its angles", self.call("init", "a.prmtop", "a.rst7", status=2).stderr)

    def test_a_reference_is_relative_to_its_own_box(self):
        self.use("reference_box")
        # The box went from 10 to 9.6 nm. The references are at x = 2 and 8, y = z = 5, with k = 1000.
        unscaled = [0.08, 0.32] + 4 * [0.2]
        for scaling, moves in {"all": [], "com": unscaled, "no": unscaled, "": unscaled}.items():
            with self.subTest(scaling):
                self.use("reference_box")
                self.edit("all.mdp", "= all", f"= {scaling}")
                self.init("pair.top", "conf.gro", "--mdp", "all.mdp")
                energy = self.energy("system.restraint_reference=ref.gro")["restraint"]
                self.assertAlmostEqual(energy, 500 * math.fsum(move**2 for move in moves), delta=1e-6)
        self.energy("system.restraint_reference=ref.gro", "system.restraint_scaling=null")
        self.assertIn("has another box", self.warnings)
        # A config's own com starts from the reference's box, as GROMACS 2022 did and 2026 does not.
        energy = self.energy("system.restraint_reference=ref.gro", "system.restraint_scaling=com")["restraint"]
        self.assertAlmostEqual(energy, 1000 * 0.12**2, delta=1e-6)

    def test_a_structure_keeps_its_size_when_only_its_centre_scales(self):
        self.use("reference_com")
        self.init("pair.top", "conf.gro", "--mdp", "com.mdp")
        self.call("run", "md.yaml", "--steps=500", *ON_CPU)
        first, second, box = (self.out / "final.gro").read_text().splitlines()[2:]
        self.assertLess(float(box.split()[0]), 9.9)
        self.assertAlmostEqual(abs(float(second[20:28]) - float(first[20:28])), 6, delta=0.02)

    def test_what_grompp_and_sander_read_is_read(self):
        self.use("peers_accept")
        plain = self.energy()
        self.assertIn("no closing quote", self.warnings)
        self.assertEqual(self.energy("system.topology=note.top"), plain)
        self.assertIn("note.top:19", self.warnings)
        amber = self.energy("system.topology=scee0.prmtop", "system.coordinates=a.rst7")
        self.assertEqual((amber["lj14"], amber["coulomb14"]), (0, 0))

    def test_a_nonbonded_pair_has_its_own_charges_and_no_scale_factor(self):
        self.use("peers_accept")
        own = self.energy("system.topology=pairs_nb.top")
        self.edit(
            "pairs_nb.top",
            "[ pairs_nb ]\n1 4 1 0.1 -0.54 0.28 0.12\n2 5 1",
            "[ pairs ]\n1 4 2 1 0.1 -0.54 0.28 0.12\n2 5 2 1",
        )
        self.assertEqual(self.energy("system.topology=pairs_nb.top"), own)

    def test_init_takes_a_path_that_is_not_utf8(self):
        self.use("repeated_type9")
        name = os.fsdecode(b"mol\xe9cule.top")
        (self.folder / "topol.top").rename(self.folder / name)
        (self.folder / "md.yaml").write_bytes(self.call("init", name, "conf.gro", text=False).stdout)
        self.call("energy", "md.yaml", *ON_CPU, text=False)
