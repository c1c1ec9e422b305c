"""Starts that are unlike a dense, equilibrated liquid on an ordinary machine."""

import math
import os
import resource
import shutil
import unittest
from pathlib import Path

from program import ProgramTest

HERE = Path(__file__).resolve().parent
ARGON = """[ defaults ]
1 2
[ atomtypes ]
A 40 0 A 0.34 1
[ moleculetype ]
A 1
[ atoms ]
1 A 1 A A 1 0
[ system ]
argon
[ molecules ]
A {}
"""


class Velocities(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "free_velocities", self.folder, dirs_exist_ok=True)

    def test_those_of_a_file_are_put_on_the_constraints(self):
        done = self.call("run", "md.yaml", "--backend=cpu", "--threads=1")
        self.assertIn("against the constraints", done.stderr)
        self.assertAlmostEqual(float(self.rows()[0]["temperature"]), 306.7, delta=1)  # GROMACS's value

    def test_those_of_a_constrained_run_are_left_alone(self):
        self.call("run", "md.yaml", "--backend=cpu", "--threads=1", "--output=first")
        for start in ("first/state.ckpt", "first/final.gro"):
            done = self.call("run", "md.yaml", "--backend=cpu", "--overwrite", f"--set=system.coordinates={start}")
            self.assertNotIn("against the constraints", done.stderr)


class GapInAChain(ProgramTest):
    """Six charged atoms under PME, whose middle bond starts far too long, as where residues are missing."""

    def minimise(self, gap, bond, *words):
        atoms = "".join(f"{n} A 1 A A{n} {n} {0.2 * (-1) ** n}\n" for n in range(1, 7))
        bonds = "".join(f"{n} {n + 1} {bond}\n" for n in range(1, 6))
        angles = "".join(f"{n} {n + 1} {n + 2} 1 112 500\n" for n in range(1, 5))
        chain = f"A 3\n[ atoms ]\n{atoms}[ bonds ]\n{bonds}[ angles ]\n{angles}"
        (self.folder / "tiny.top").write_text(ARGON.format(1).replace("A 1\n[ atoms ]\n1 A 1 A A 1 0\n", chain))
        places = [(0.125 * n + gap * (n > 3), 0.088 * (n % 2), 0.01 * n * n) for n in range(1, 7)]
        rows = "".join(f"    1A       A{n}{n:5}{x:8.3f}{y:8.3f}{z:8.3f}\n" for n, (x, y, z) in enumerate(places, 1))
        (self.folder / "tiny.gro").write_text(f"chain\n6\n{rows}4 2.4 2.4\n")
        (self.folder / "tiny.yaml").write_text(
            "system: {topology: tiny.top, coordinates: tiny.gro}\n"
            "nonbonded: {cutoff: 1.0, electrostatics: pme}\nconstraints: {bonds: none}\n"
            "minimize: {max_force: 100}\ndynamics: {steps: 0}\n"
        )
        self.simulate("--overwrite", *words)
        ends = (self.out / "final.gro").read_text().splitlines()[4:6]
        first, second = ([float(row[at : at + 8]) for at in (20, 28, 36)] for row in ends)
        return math.hypot(*(math.remainder(a - b, edge) for a, b, edge in zip(first, second, (4, 2.4, 2.4))))

    def test_minimising_closes_it(self):
        self.assertAlmostEqual(self.minimise(0.8, "1 0.153 2e5"), 0.153, delta=0.002)

    def test_minimising_closes_a_constraint(self):
        self.assertAlmostEqual(
            self.minimise(0.8, "1 0.153 2e5", "--set=constraints.bonds=all-bonds"), 0.153, delta=0.002
        )

    def test_minimising_closes_a_bond_whose_force_would_overflow(self):
        self.assertAlmostEqual(self.minimise(1.6, "2 0.153 7.15e6"), 0.153, delta=0.002)

    def test_a_gpu_starts_to_close_it(self):
        self.assertLess(
            self.minimise(0.8, "1 0.153 2e5", "--backend", "emulated32", "--set=minimize.max_steps=3"), 0.85
        )


class EmptySpace(ProgramTest):
    def seconds_and_energy(self, backend, edge):
        side = 26
        places = [(i % side, i // side % side, i // side**2) for i in range(side**3)]
        rows = "".join("    1A        A    1" + "".join(f"{0.38 * n:8.3f}" for n in place) + "\n" for place in places)
        (self.folder / "t.top").write_text(ARGON.format(len(places)))
        (self.folder / "c.gro").write_text(f"argon\n{len(places)}\n{rows}{edge} {edge} {edge}\n")
        (self.folder / "md.yaml").write_text("system: {topology: t.top, coordinates: c.gro}\n")
        before = os.times().children_user
        self.call("run", "md.yaml", f"--backend={backend}", "--threads=1", "--steps=1", "--overwrite")
        return os.times().children_user - before, float(self.rows()[0]["lj"])

    def test_it_costs_no_time(self):
        for backend in ("cpu", "reference"):
            with self.subTest(backend):
                snug, expected = self.seconds_and_energy(backend, 12)
                sparse, energy = self.seconds_and_energy(backend, 900)
                self.assertLess(sparse, 3 * snug + 0.3)
                self.assertAlmostEqual(energy / expected, 1, delta=1e-5)


class Threads(ProgramTest):
    def test_openmp_binding_confines_none_of_them(self):
        self.addCleanup(os.environ.pop, "OMP_PROC_BIND")
        os.environ["OMP_PROC_BIND"] = "true"
        process = self.start("--threads", "2")
        threads = [int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()]
        self.assertGreaterEqual(len(threads), 2)
        for thread in threads:
            self.assertEqual(os.sched_getaffinity(thread), os.sched_getaffinity(0))

    def test_a_refused_thread_is_a_failure_of_resources(self):
        def leave_room_for_few_stacks():
            resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

        result = self.simulate("--threads", "4000", status=4, preexec_fn=leave_room_for_few_stacks)
        self.assertIn("of 4000 threads", result["log"])


if __name__ == "__main__":
    unittest.main()
