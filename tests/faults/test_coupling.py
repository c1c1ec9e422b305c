"""The thermostat and the barostat sample the right ensemble, and act on the groups that they are given."""

import itertools
import json
import re
import statistics
import struct

from program import ProgramTest

BOLTZMANN, BAR = 0.00831446261815324, 16.6053907  # kJ/mol/K, and bar in a kJ/mol/nm^3
BEADS = "[ defaults ]\n1 2\n[ atomtypes ]\nW 72 0 A 0.47 {}\n{}[ system ]\nBeads\n[ molecules ]\nA 54\nB 54\n"
KINDS = "".join(f"[ moleculetype ]\n{name} 1\n[ atoms ]\n1 W 1 {name} W 1 0\n" for name in "AB")
BROMINE = (
    "[ defaults ]\n1 2\n[ atomtypes ]\nW 79.904 0 A 0.354 2.14\n[ moleculetype ]\nA 1\n"
    "[ atoms ]\n1 W 1 A W 1 0\n2 W 1 A W 2 0\n[ constraints ]\n1 2 1 0.228\n[ system ]\nBromine\n[ molecules ]\nA 64\n"
)
CRYSTAL = """system: {topology: beads.top, coordinates: beads.gro}
nonbonded: {cutoff: 0.75}
dynamics: {timestep: 0.03}
thermostat: {temperature: 300, tau: 0.3}
barostat: {tau: 3, compressibility: 3e-4, interval: 5}
output: {energy_interval: 5}
"""
NVT = "--set=barostat=null"
TWO = "--set=thermostat.groups=[{group: ALC, temperature: 200, tau: 0.1}, {group: water}]"
TINY_MASSES = [14, 14, 16, 1.008] + 27 * [16, 1.008, 1.008]


class Coupling(ProgramTest):
    def column(self, name):
        return [float(row[name]) for row in self.rows()]

    def mean(self, name, skip=20):
        return statistics.fmean(self.column(name)[skip:])

    def write_beads(self, epsilon=10, speed=0, spacing=0.38):
        """108 Martini beads on a face-centred cubic lattice. The two kinds move along x in opposite directions."""
        sites = [site for site in itertools.product(range(6), repeat=3) if sum(site) % 2 == 0]
        lines = [
            f"{k + 1:5}{'AB'[k // 54]:5}{'W':>5}{k + 1:5}"
            + "".join(f"{value:8.3f}" for value in (*(spacing * n for n in site), speed if k < 54 else -speed, 0, 0))
            for k, site in enumerate(sites)
        ]
        (self.folder / "beads.gro").write_text("\n".join(["Beads", "108", *lines, f"{6 * spacing:.3f} " * 3, ""]))
        (self.folder / "beads.top").write_text(BEADS.format(epsilon, KINDS))
        (self.folder / "tiny.yaml").write_text(CRYSTAL)

    def write_bromine(self, start=0, wrapped=False):
        """64 rigid molecules on a cubic lattice."""
        cells = itertools.product(range(4), repeat=3)
        sites = [[start + 0.46 * n + end * 0.228 / 3**0.5 for n in cell] for cell in cells for end in (0, 1)]
        if wrapped:
            sites = [[x % 1.84 for x in site] for site in sites]
        lines = [f"{k // 2 + 1:5}{'A':5}{'W':>5}{k + 1:5}{x:8.3f}{y:8.3f}{z:8.3f}" for k, (x, y, z) in enumerate(sites)]
        (self.folder / "beads.gro").write_text("\n".join(["Bromine", "128", *lines, "1.84 1.84 1.84", ""]))
        (self.folder / "beads.top").write_text(BROMINE)
        (self.folder / "tiny.yaml").write_text(CRYSTAL)

    def translate(self, options, system="beads", cutoff=0.75):
        common = f"rvdw = {cutoff}\nrcoulomb = {cutoff}\nnstenergy = 10\nld-seed = 1\n"
        (self.folder / "md.mdp").write_text(common + options)
        done = self.call("init", f"{system}.top", f"{system}.gro", "--mdp", "md.mdp")
        self.assertNotIn("warning", done.stderr)
        (self.folder / "tiny.yaml").write_text(done.stdout)

    def atoms(self, file="out/final.gro"):
        return [line[20:] for line in (self.folder / file).read_text().splitlines()[2:-1]]


class Barostat(Coupling):
    def box_temperature(self, axes, first=100):
        """-<d ln L  V (P - P0)> / kT for the axes that scale together is 1 in the right ensemble."""
        lengths = self.column(f"box_{axes[0]}")[first:]
        pressures = [statistics.fmean(p) for p in zip(*(self.column(f"pressure_{a}{a}")[first:] for a in axes))]
        length, volume = statistics.fmean(lengths), self.mean("volume", first)
        work = statistics.fmean(len(axes) * (1 - own / length) * (p - 1) for own, p in zip(lengths, pressures))
        return work * volume / (BOLTZMANN * BAR * 300)

    def test_the_box_has_the_thermostats_temperature(self):
        self.write_beads()
        for coupling, modes in (("isotropic", ["xyz"]), ("semi-isotropic", ["xy", "z"]), ("anisotropic", "xyz")):
            self.simulate("--steps=12000", "--overwrite", f"--set=barostat.coupling={coupling}")
            self.assertAlmostEqual(statistics.fmean(map(self.box_temperature, modes)), 1, delta=0.12, msg=coupling)
        self.simulate("--steps=12000", "--overwrite", "--set=barostat.noise=full")
        self.assertGreater(self.box_temperature("xyz"), 1.5)

    def test_an_interval_is_shortened_where_the_noise_cannot_be_corrected(self):
        self.write_beads(epsilon=5)  # a liquid
        words = ("--set=barostat.tau=0.55",)
        self.assertIn("the barostat's interval is shortened", self.simulate("--steps=10007", *words)["log"])
        result = self.simulate("--steps=16000", "--resume", *words)
        self.assertAlmostEqual(self.box_temperature("xyz", 2100), 1, delta=0.15)
        self.assert_as_if_never_stopped(result, *words)

    def test_a_hard_solid_bears_the_compressibility_of_water(self):
        """The beads become gold. With the usual interval, its pressure would swing by 10^5 bar."""
        self.write_beads(spacing=0.207)
        topology = self.folder / "beads.top"
        topology.write_text(topology.read_text().replace("W 72 0 A 0.47 10", "W 197 0 A 0.2629 22.13"))
        options = "dt = 0.002\nnsteps = 2000\ngen-vel = yes\ngen-seed = 1\ntcoupl = v-rescale\ntc-grps = System\n"
        options += "tau-t = 1\nref-t = 300\npcoupl = parrinello-rahman\nref-p = 1\ncompressibility = 4.5e-5\n"
        self.translate(options, cutoff=0.55)
        self.assertIn("dense enough to be a hard solid", self.simulate()["log"])
        self.assertLess(statistics.stdev(self.column("pressure")[100:]), 8000)
        own = ("--overwrite", "--steps=0", "--set=barostat.compressibility=6e-7")
        self.assertNotIn("warning", self.simulate(*own)["log"])

    def test_constraints_do_not_drive_the_box(self):
        """Rigid bromine, whose box blows up within a picosecond if it is scaled every step or every second one."""
        self.write_bromine()
        for barostat in ("{tau: 1}", "{tau: 1, interval: 1}", "{tau: 0.1}"):
            words = ("--steps=1500", "--overwrite", "--set=dynamics.timestep=0.002", f"--set=barostat={barostat}")
            self.assertEqual("acts every 4 steps" in self.simulate(*words)["log"], barostat != "{tau: 0.1}")
            self.assertAlmostEqual(self.mean("density", 100), 2800, delta=400, msg=barostat)

    def test_a_frozen_molecule_across_the_boundary_keeps_its_shape(self):
        words = ("--overwrite", "--set=dynamics.timestep=0.002", "--set=barostat={tau: 1, pressure: 3000}")
        words += ("--set=groups.first={atoms: [1-2]}", "--set=dynamics.frozen=[first]")
        for backend, wrapped in (("reference", True), ("cpu", False), ("cpu", True), ("emulated32", True)):
            self.write_bromine(start=-0.05, wrapped=wrapped)
            whole = self.simulate("--steps=200", "--backend", backend, *words)
            self.assertLess(self.column("box_x")[-1], 1.82)
            first, second = (map(float, atom.split()[:3]) for atom in self.atoms()[:2])
            for a, b in zip(first, second):
                self.assertAlmostEqual(b - a, 0.132, delta=0.0011, msg=backend)
        self.simulate("--steps=130", "--backend", backend, *words)
        resumed = self.simulate("--steps=200", "--resume", "--backend", backend, *words[1:])
        self.assertEqual(resumed["state_hash"], whole["state_hash"])

    def test_a_compressibility_of_zero_fixes_its_axis(self):
        self.write_beads()
        thermostat = "nsteps = 100\ntcoupl = v-rescale\ntc-grps = System\ntau-t = 1\nref-t = 300\npcoupl = berendsen\n"
        for options, free in (
            ("semiisotropic\nref-p = 7 1\ncompressibility = 0 3e-4", [False, False, True]),
            ("anisotropic\nref-p = 1 1 1 0 0 0\ncompressibility = 3e-4 0 3e-4 0 0 0", [True, False, True]),
        ):
            self.translate(f"{thermostat}pcoupltype = {options}")
            self.simulate("--overwrite")
            self.assertEqual([self.column(f"box_{axis}")[-1] != 2.28 for axis in "xyz"], free)
        log = self.simulate("--overwrite", "--set=barostat.coupling=isotropic", status=2)["log"]
        self.assertIn("differs between axes that barostat.coupling scales together", log)


class Temperature(Coupling):
    def test_the_corrected_temperature_is_one_third_whole_step(self):
        words = ["--steps=2", NVT, "--overwrite", "--set=thermostat.tau=1e12", "--set=dynamics.com_interval=0"]
        words += ["--set=output={energy_interval: 1, trr_velocity_interval: 1}"]
        self.simulate(*words)
        frames = (self.out / "traj.trr").read_bytes()
        before, after = (struct.unpack_from(">255f", frames, k * len(frames) // 3 - 4 * 255) for k in (2, 3))
        pairs = [(TINY_MASSES[k // 3], a, b) for k, (a, b) in enumerate(zip(before, after))]
        half = sum(m * (a * a + b * b) / 2 for m, a, b in pairs) / (173 * BOLTZMANN)
        whole = sum(m * ((a + b) / 2) ** 2 for m, a, b in pairs) / (173 * BOLTZMANN)
        self.assertGreater(half - whole, 0.2)
        self.assertAlmostEqual(self.column("temperature")[1], (2 * half + whole) / 3, delta=0.005)
        self.simulate(*words, "--set=thermostat.kinetic_energy=half-step")
        self.assertAlmostEqual(self.column("temperature")[1], half, delta=0.005)
        self.assertAlmostEqual(self.column("half_step_gap")[1], (half - whole) / 3, delta=0.005)

    def test_each_definition_is_held_at_the_target(self):
        """At 60 fs the two are 8 K apart."""
        self.write_beads()
        words = ("--steps=4000", NVT, "--overwrite", "--set=dynamics.timestep=0.06", "--set=thermostat.tau=0.06")
        self.simulate(*words)
        self.assertAlmostEqual(self.mean("temperature"), 300, delta=2.5)
        done = self.call("run", "tiny.yaml", *words, "--threads=1", "--set=thermostat.kinetic_energy=half-step")
        self.assertGreater(self.mean("half_step_gap"), 6)
        self.assertRegex(done.stdout, r"Slow motions are \d+\.\d\d K colder")


class Groups(Coupling):
    def degrees_of_freedom(self, *words):
        self.simulate("--steps=0", NVT, "--overwrite", *words)
        return next(line for line in json.loads(self.files()["run.json"])["plan"] if line.startswith("Degrees"))

    def test_each_group_reaches_its_own_target(self):
        """The beads do not interact, so nothing but its own thermostat acts on a group."""
        self.write_beads(epsilon=0, speed=0.1)
        groups = "dt = 0.02\nnsteps = 3000\ntc-grps = A B\ncomm-mode = none\n"
        cooling = "annealing = no single\nannealing-npoints = 0 2\nannealing-time = 0 1\nannealing-temp = 500 100\n"
        for method in ("tcoupl = v-rescale\n", "integrator = sd\n"):
            for options, second in (
                ("tau-t = 0.1 0.2\nref-t = 300 400", 400),
                ("tau-t = 0.1 0.1\nref-t = 300 300\n" + cooling, 100),
                ("tau-t = 0.1 -1\nref-t = 300 300", 72 * 0.1**2 / 3 / BOLTZMANN),
            ):
                self.translate(groups + method + options)
                self.simulate("--overwrite")
                self.assertAlmostEqual(self.mean("temperature_A") / 300, 1, delta=0.03)
                self.assertAlmostEqual(self.mean("temperature_B") / second, 1, delta=0.03)

    def test_the_barostat_takes_the_targets_of_the_atoms_that_move(self):
        """Neither the ref-t of a frozen group nor that of an annealed one is the temperature of any atom."""
        self.write_beads()
        npt = "nsteps = 100\ntcoupl = v-rescale\ntc-grps = A B\ntau-t = 1 1\n"
        npt += "pcoupl = c-rescale\nref-p = 1\ncompressibility = 1e-9\ntau-p = 1\nnstpcouple = 10\n"
        annealed = "annealing = single single\nannealing-npoints = 1 1\nannealing-time = 0 1\nannealing-temp = 300 300"
        steps = []
        for options in (
            "ref-t = 300 300",
            "ref-t = 0 0\n" + annealed,
            "ref-t = 0 300\nfreezegrps = A\nfreezedim = Y Y Y",
        ):
            self.translate(npt + options)
            self.simulate("--overwrite", "--steps=1000")
            volumes = self.column("volume")
            steps.append(statistics.pstdev(b - a for a, b in zip(volumes, volumes[1:])))
        for step in steps:
            self.assertAlmostEqual(step / (2 * BOLTZMANN * BAR * 300 * 1e-11 * 2.28**3) ** 0.5, 1, delta=0.25)

    def test_groups_stop_sliding_past_each_other(self):
        self.write_beads(epsilon=0, speed=0.1)
        for groups, kinetic in (("A B", 0), ("A", 54 * 72 * 0.1**2 / 2), ("System", 108 * 72 * 0.1**2 / 2)):
            self.translate(f"nsteps = 10\ncomm-grps = {groups}")
            self.simulate("--overwrite")
            self.assertAlmostEqual(self.column("kinetic")[-1], kinetic, delta=1e-3)

    def test_degrees_of_freedom_are_those_of_gromacs(self):
        """The values are from grompp 2026.3."""
        self.assertIn("ALC has 10.81; water has 159.19", self.degrees_of_freedom(TWO))
        both = self.degrees_of_freedom(TWO, "--set=dynamics.com_groups=[ALC, water]")
        self.assertIn("ALC has 8.00; water has 159.00", both)
        frozen = self.degrees_of_freedom(TWO, "--set=groups.O={names: O}", "--set=dynamics.frozen=[O]")
        self.assertIn("kept; ALC has 8.00; water has 162.00", frozen)

    def test_groups_must_hold_each_atom_once(self):
        for groups, message in (
            ("[{group: ALC}]", "atom 5 (OW of SOL 2) is in none of the groups"),
            ("[{group: ALC}, {group: system}]", "atom 1 (C1 of ALC 1) is in both ALC and system"),
            ("[{group: system, coupled: false, tau: 1}]", "is not coupled, so it can have no"),
            ("[" + ", ".join(17 * ["{group: ALC}"]) + "]", "names 17 groups, and the limit is 16"),
        ):
            self.assertIn(message, self.simulate(f"--set=thermostat.groups={groups}", status=2)["log"])

    def test_a_barostat_needs_a_coupled_group(self):
        measured = "--set=thermostat={temperature: 200, groups: [{group: system, coupled: false}]}"
        self.assertIn("none of thermostat.groups is coupled", self.simulate(measured, status=2)["log"])
        self.assertNotIn("no effect", self.simulate(measured, NVT, "--steps=0")["log"])
        mdp = "tcoupl = berendsen\ntc-grps = System\ntau-t = -1\nref-t = 300\n"
        (self.folder / "md.mdp").write_text(mdp + "pcoupl = c-rescale\nref-p = 1\ncompressibility = 4.5e-5\n")
        said = self.call("init", "tiny.top", "tiny.gro", "--mdp", "md.mdp", status=2).stderr
        self.assertRegex(said, "md.mdp:5: pcoupl .* needs a temperature")

    def test_groups_that_undo_a_setting_get_a_warning(self):
        oxygens = "--set=groups={O: {names: OW}, rest: {not: O}}"
        for said, *words in (
            ("thermostat.tau has no effect", "--set=thermostat={tau: 2, groups: [{group: system, tau: 1}]}"),
            ("constraints join atoms of different", oxygens, "--set=thermostat.groups=[{group: O}, {group: rest}]"),
            ("every atom of restraints.0", "--set=restraints=[{group: ALC}]", "--set=dynamics.frozen=[ALC]"),
        ):
            self.assertIn(said, self.simulate("--steps=0", "--overwrite", *words)["log"])
        self.assertNotIn("constraints join", self.simulate("--steps=0", "--overwrite", TWO)["log"])

    def test_a_translation_with_one_target_couples_the_atoms_that_its_groups_leave_out(self):
        translated = ("--steps=0", "--set=system.group_names=gromacs")
        log = self.simulate(*translated, "--set=thermostat.groups=[{group: ALC}]")["log"]
        self.assertIn("81 atoms are in none of the groups, so they share the thermostat", log)
        self.assertAlmostEqual(self.column("temperature_ALC")[0], self.column("temperature")[0], delta=1e-3)
        own = "--set=thermostat.groups=[{group: ALC, temperature: 200}]"
        self.assertIn("is in none of the groups", self.simulate(*translated, "--overwrite", own, status=2)["log"])

    def test_frozen_atoms_stay_through_a_minimisation_and_a_run(self):
        """Two waters lose their oxygen's freedom and one its all, and the alcohol's O-H bond has one frozen end."""
        frozen = ("--set=groups.wall={atoms: [1-3, 5, 8, 11-13]}", "--set=dynamics.frozen=[wall]")
        for backend in ("cpu", "reference", "emulated32"):
            self.simulate("--steps=6", "--overwrite", "--backend", backend, NVT, "--set=minimize.max_steps=3", *frozen)
            for number, (old, new) in enumerate(zip(self.atoms("tiny.gro"), self.atoms()), 1):
                still = number in (1, 2, 3, 5, 8, 11, 12, 13)
                self.assertEqual(set(new[24:].split()) == {"0.0000"}, still, (backend, number))
                if number <= 3:
                    self.assertEqual(new[:24], old[:24], (backend, number))
        self.assertIn("frozen atoms do not scale with the box", self.simulate("--overwrite", *frozen)["log"])

    def test_replicas_exchange_only_with_the_same_frozen_positions(self):
        self.simulate("--steps=20", "--output=first")
        words = (NVT, "--overwrite", "--set=vary={thermostat.temperature: [300, 301]}", "--set=exchange.interval=2")
        words += ("--set=dynamics.frozen=[ALC]", "--steps=4")
        log = self.simulate(*words, "--set=system.replica_coordinates=[tiny.gro, first/final.gro]", status=2)["log"]
        self.assertRegex(log, "first/final.gro: atom . .* is frozen, and lies elsewhere in the first replica")
        self.simulate(*words, "--set=system.replica_coordinates=[first/state.ckpt, first/final.gro]")

    def test_a_frozen_virtual_site_needs_frozen_atoms(self):
        self.write_beads()
        top = self.folder / "beads.top"
        sited = "[ atoms ]\n1 W 1 A W 1 0\n2 W 1 A V 1 0 0\n[ virtual_sitesn ]\n2 1 1\n[ exclusions ]\n1 2\n"
        top.write_text(top.read_text().replace("[ atoms ]\n1 W 1 A W 1 0\n", sited).replace("A 54", "A 27"))
        gro = self.folder / "beads.gro"
        gro.write_text(re.sub(r"(?m)^( +\d*[02468]A +)W", r"\1V", gro.read_text()))
        words = (NVT, "--steps=0", "--overwrite", "--set=groups.V={names: V}")
        self.assertIn("only virtual sites", self.simulate(*words, "--set=dynamics.frozen=[V]", status=2)["log"])
        self.assertIn("still move", self.simulate(*words, "--set=dynamics.frozen=[V, B]")["log"])
        self.assertNotIn("still move", self.simulate(*words, "--set=dynamics.frozen=[A]")["log"])

    def test_vary_reaches_all_translated_groups_or_none(self):
        self.write_beads()
        groups = "nsteps = 0\ntcoupl = berendsen\nnsttcouple = 7\ntc-grps = A B\ntau-t = 1 1\nref-t = 300 "
        vary = "--set=vary={thermostat.temperature: [100, 400]}"
        self.translate(groups + "300")
        self.assertIn("nsttcouple", (self.folder / "tiny.yaml").read_text())
        self.assertNotRegex((self.folder / "tiny.yaml").read_text(), r"no effect[^.]*nsttcouple")
        self.simulate(vary)
        self.translate(groups + "280")
        self.assertNotIn("warning: thermostat", self.simulate("--overwrite")["log"])
        self.assertIn("has a temperature of its own", self.simulate(vary, status=2)["log"])

    def test_messages_name_the_cause(self):
        for words, message in (
            (["--set=barostat.compressibility=[0, 4.5e-5]"], "as in [0, 0, 4.5e-05]"),
            (["--set=thermostat.type=langevin", "--set=dynamics.com_groups=[ALC]"], "Langevin dynamics keeps"),
        ):
            self.assertIn(message, self.simulate(*words, status=2)["log"])

    def test_a_run_with_groups_resumes_bit_for_bit_and_only_with_them(self):
        words = (TWO, "--set=dynamics.com_groups=[ALC, water]")
        self.simulate("--steps=57", *words)
        self.assert_as_if_never_stopped(self.simulate("--resume", *words), *words)
        self.assertIn("thermostat.groups was", self.simulate("--resume", words[1], status=2)["log"])

    def test_vary_reaches_groups_and_exchange_needs_one_temperature(self):
        self.write_beads(epsilon=0, speed=0.1)
        words = ("--steps=2000", NVT, "--overwrite", "--set=vary={thermostat.temperature: [100, 400]}")
        own = "--set=thermostat.groups=[{group: A, temperature: 200}, {group: B}]"
        replicas = self.simulate(*words, own, "--set=thermostat.tau=0.1")["replicas"]
        for replica, target in zip(replicas, (100, 400)):
            self.assertAlmostEqual(replica["averages"]["temperature_A"]["mean"] / 200, 1, delta=0.04)
            self.assertAlmostEqual(replica["averages"]["temperature_B"]["mean"] / target, 1, delta=0.04)
        log = self.simulate(*words, own, "--set=exchange.interval=100", status=2)["log"]
        self.assertIn("exchange needs each replica at one temperature", log)
        self.simulate(*words, own.replace(", temperature: 200", ""), "--set=exchange.interval=100")
