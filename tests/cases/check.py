#!/usr/bin/env python3
"""Holds `tallymd energy` against the energies and forces that GROMACS gives in double precision.

A case is a folder beside this script, with case.yaml, reference.json (the energy by term) and forces.txt.gz (a line for
each atom, in kJ/mol/nm). The exit status is 1 if any figure is out of bounds.
"""

import argparse
import gzip
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple


class Bounds(NamedTuple):
    forces: float  # the RMS error over the RMS force
    atom: float  # one atom's error, over its force plus the RMS force
    energy: float  # a term's error, over its size plus ENERGY_FLOOR


# In single precision, a pair on the cut-off may fall on its other side.
DOUBLE = Bounds(forces=5e-6, atom=2e-4, energy=2e-6)
SINGLE = Bounds(forces=3e-4, atom=2e-2, energy=5e-5)
ENERGY_FLOOR = 1e4  # kJ/mol


def vectors(text: str) -> list[list[float]]:
    return [[float(number) for number in line.split()] for line in text.splitlines()]


def errors_of(case: Path, command: list[str]) -> Bounds:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "forces.txt")
        done = subprocess.run([*command, "--json", "--forces", str(file)], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        found = vectors(file.read_text())
    right = vectors(gzip.decompress((case / "forces.txt.gz").read_bytes()).decode())
    if len(found) != len(right):
        sys.exit(f"{case.name}: {len(found)} forces for {len(right)} atoms")
    sizes = [math.hypot(*force) for force in right]
    misses = [math.dist(ours, theirs) for ours, theirs in zip(found, right)]
    typical = math.hypot(*sizes) / math.sqrt(len(sizes))
    energy = json.loads(done.stdout)["energy"]
    terms = json.loads((case / "reference.json").read_text())["energy"]
    return Bounds(
        forces=math.hypot(*misses) / math.hypot(*sizes),
        atom=max(miss / (size + typical) for miss, size in zip(misses, sizes)),
        energy=max(abs(energy[term] - value) / (abs(value) + ENERGY_FLOOR) for term, value in terms.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--backend", default="reference")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    bounds = DOUBLE if arguments.backend == "reference" else SINGLE
    passed = []
    for config in sorted(Path(__file__).parent.glob("*/case.yaml")):
        command = [arguments.program, "energy", str(config), "--backend", arguments.backend, *flags]
        errors = errors_of(config.parent, command)
        passed.append(all(error <= bound for error, bound in zip(errors, bounds)))
        figures = ", ".join(f"{name} {error:.1e}" for name, error in errors._asdict().items())
        print("ok:" if passed[-1] else "FAILED:", config.parent.name, arguments.backend, *flags, f"({figures})")
    sys.exit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()
