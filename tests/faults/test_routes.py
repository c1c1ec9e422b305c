"""One input gives one run, whether it comes as an .mdp file, a .tpr or a config, and from a structure or a checkpoint.

The system in routes/ has index groups, restraints with two centres, a virtual site, and a pull group that lists an atom
twice. tests/run/routes_test.cpp and tests/python/test_routes.py take the same files through the public interface.
"""

import json
import shutil
from pathlib import Path

from program import ON_CPU, ProgramTest

ROUTES = ("translated.yaml", "topol.tpr", "from_tpr.yaml", "md.yaml")
GROMACS = {"restraint": 10.875, "pull": 0.057189, "lj": -0.179518}  # 2026.3, at step 0


class Routes(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(Path(__file__).resolve().parent / "routes", self.folder, dirs_exist_ok=True)
        sources = ("topol.top", "conf.gro", "--mdp=md.mdp", "--index=index.ndx", "--reference=ref.gro")
        self.call("init", *sources, "-o", "translated.yaml")
        self.call("init", "topol.tpr", "-o", "from_tpr.yaml")

    def outcome(self, config, *words):
        done = self.call("run", config, "--json", "--accumulation=fixed", "--output=out", *ON_CPU, *words)
        files = self.files()
        shutil.rmtree(self.out)
        results = {name: files[name] for name in ("energy.csv", "pull.csv", "traj.xtc")}
        return {"state_hash": json.loads(done.stdout)["state_hash"], **results}

    def assert_one_run(self, *words):
        first, *others = (self.outcome(config, *words) for config in ROUTES)
        for config, other in zip(ROUTES[1:], others):
            self.assertEqual(other, first, config)

    def energy(self, config, *words):
        return json.loads(self.call("energy", config, "--json", "--backend=reference", *words).stdout)["energy"]

    def test_from_a_structure(self):
        energy = self.energy("md.yaml")
        for term, expected in GROMACS.items():
            self.assertAlmostEqual(energy[term], expected, delta=1e-4, msg=term)
        self.assert_one_run()

    def test_from_a_checkpoint(self):
        # The box stays, because grompp would place the targets anew in another one, and the .tpr has its own.
        self.call("run", "md.yaml", "--output=first", "--set=barostat=null", *ON_CPU)
        self.assert_one_run("--set=system.coordinates=first/state.ckpt")

    def test_a_checkpoint_gives_the_targets_that_its_structure_gives(self):
        self.call("run", "md.yaml", "--output=first", "--set=barostat.pressure=3000", *ON_CPU)
        for scaling in ("com", "null"):
            words = (f"--set=system.restraint_scaling={scaling}", "--set=system.restraint_box=reference")
            checkpoint, structure = (
                self.energy("md.yaml", f"--set=system.restraint_reference=first/{name}", *words)["restraint"]
                for name in ("state.ckpt", "final.gro")
            )
            self.assertAlmostEqual(checkpoint, structure, delta=0.01 * structure, msg=scaling)
