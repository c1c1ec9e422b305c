#!/usr/bin/env python3
"""Checks that `pme.splitting: auto` is no less accurate than the same settings taken exactly, as GROMACS takes them.

The force error is the relative RMS difference from a converged mesh: GROMACS's for the small system (tests/cases), and
the reference back end's for any other. With --frames, the lateral and normal pressures are also compared with the
reference's, on frames 100 steps apart.
"""

import argparse
import csv
import gzip
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from validation import ROOT, Program, parse

CONVERGED = ["--backend=reference", "--set=pme={splitting: gaussian, tolerance: 1.0e-8, spacing: 0.055, order: 6}"]
AUTOMATIC, EXACT = "--set=pme.splitting=auto", "--set=pme.splitting=gaussian"
ALLOWED_BAR = 5


def call(program: Program, *words: str) -> str:
    """Returns the log."""
    done = subprocess.run([program.path, *words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stderr


def forces(program: Program, config: str, flags: list[str], scratch: Path) -> tuple[list[float], str]:
    """Also returns what was chosen."""
    log = call(program, "energy", config, "--forces", str(scratch / "forces.txt"), *flags)
    chosen = re.findall("Electrostatics: (.*)", log)[-1]
    return [float(number) for number in (scratch / "forces.txt").read_text().split()], chosen


def converged_forces(program: Program, config: str, scratch: Path) -> list[float]:
    stored = ROOT / "tests" / "cases" / f"lysozyme_{config}" / "forces_converged.txt.gz"
    if stored.exists():
        return [float(number) for number in gzip.decompress(stored.read_bytes()).split()]
    return forces(program, config, CONVERGED, scratch)[0]


def check_forces(program: Program, config: str, stated: list[str], scratch: Path) -> bool:
    converged = converged_forces(program, config, scratch)
    passed = True
    for settings in stated or [""]:
        flags = [*program.flags, *([f"--set=pme={settings}"] if settings else [])]
        automatic, chosen = forces(program, config, [*flags, AUTOMATIC], scratch)
        exact, _ = forces(program, config, [*flags, EXACT], scratch)
        error, allowed = (math.dist(found, converged) / math.hypot(*converged) for found in (automatic, exact))
        verdict = "ok" if error <= allowed else "FAILED"
        print(f"{config} {settings}: {error:.2e} against {allowed:.2e} {verdict}  ({chosen})", flush=True)
        passed &= error <= allowed
    return passed


def pressures(program: Program, run: list[str], flags: list[str], scratch: Path) -> tuple[float, float]:
    call(program, *run, "--steps=0", "--output", str(scratch / "frame"), "--overwrite", *flags)
    with open(scratch / "frame/energy.csv", newline="") as file:
        row = next(csv.DictReader(file))
    return (float(row["pressure_xx"]) + float(row["pressure_yy"])) / 2, float(row["pressure_zz"])


def check_pressures(program: Program, config: str, frames: int, scratch: Path) -> bool:
    """The config must neither minimise nor draw velocities, so that each mesh sees the same frame."""
    errors: dict[str, list[list[float]]] = {AUTOMATIC: [], EXACT: []}
    folder = scratch / "run"
    on_frame = ["run", config, f"--set=system.coordinates={json.dumps(str(folder / 'state.ckpt'))}"]
    for frame in range(1, frames + 1):
        start = "--overwrite" if frame == 1 else "--resume"
        call(program, "run", config, f"--steps={100 * frame}", "--output", str(folder), start, *program.flags)
        converged = pressures(program, on_frame, CONVERGED, scratch)
        for splitting, found in errors.items():
            ours = pressures(program, on_frame, [*program.flags, splitting], scratch)
            found.append([a - b for a, b in zip(ours, converged)])
    passed = True
    for n, name in enumerate(("lateral", "normal")):
        automatic, exact = ([frame[n] for frame in errors[splitting]] for splitting in (AUTOMATIC, EXACT))
        worst = max(abs(error) for error in automatic)
        print(
            f"{config} {name} pressure: off by {statistics.fmean(automatic):+.2f} bar, at worst {worst:.2f}; "
            f"the exact settings by {statistics.fmean(exact):+.2f} {'ok' if worst <= ALLOWED_BAR else 'FAILED'}"
        )
        passed &= worst <= ALLOWED_BAR
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configs", nargs="+", default=["small", "medium", "large"])
    parser.add_argument("--pme", nargs="+", default=[], help="sections to try in place of the config's: '{order: 6}'")
    parser.add_argument("--frames", type=int, default=0)
    arguments, program = parse(parser)
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        for config in arguments.configs:
            passed &= check_forces(program, config, arguments.pme, Path(scratch))
            if arguments.frames:
                passed &= check_pressures(program, config, arguments.frames, Path(scratch))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
