#!/usr/bin/env python3
"""Holds the hydration free energies of small molecules against published values.

    tests/validation/hydration.py run MOLECULES RESULTS build/tallymd [--independent] [-- --backend gpu]
    tests/validation/hydration.py analyse RESULTS

MOLECULES has a folder for each molecule, with topol.top, conf.gro, an md.mdp that decouples it, and a reference.json
whose `kcal_per_mol` holds `calculated` and `error`. `run` needs only Python's standard library. It runs all the states
of a molecule at once, with 4 fs steps and hydrogens of 3 amu, which change no free energy. A larger molecule
converges more slowly, so it runs longer. With --seconds each stops by the clock. Calling `run` again continues the
runs, and adds to their wall times.

`analyse` needs alchemlyb. A value is MBAR's over all samples. Its error is MBAR's own, which takes the samples to be
independent, or that from the scatter of 20 blocks of time if this is larger. A value passes within 0.15 kcal/mol or
three standard errors, and only with an error below 0.1 kcal/mol. Where RESULTS holds a molecule both with exchange and
without, the two must agree within three standard errors.
"""

import argparse
import importlib
import json
import math
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from validation import Program, judge, parse

BOLTZMANN = 0.00831446261815324 / 4.184  # kcal/mol/K
TIMESTEP = 0.004  # ps
EXCHANGE_INTERVAL = 1000
PS_PER_HEAVY_ATOM, LEAST_PS = 160, 320
BLOCKS = 20
TOLERANCE, ERRORS_ALLOWED, LARGEST_ERROR = 0.15, 3, 0.1


def default_ps(source: Path) -> float:
    """The molecule is the first residue."""
    atoms = (source / "conf.gro").read_text().splitlines()[2:]
    names = [atom[10:15].strip() for atom in atoms if atom[:10] == atoms[0][:10]]
    return max(LEAST_PS, PS_PER_HEAVY_ATOM * sum(not name.startswith("H") for name in names))


def run_molecule(program: Program, source: Path, folder: Path, arguments: argparse.Namespace) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / "reference.json", folder / "reference.json")
    config = folder / "md.yaml"
    files = [str(source / "topol.top"), str(source / "conf.gro"), "--mdp", str(source / "md.mdp")]
    if not config.exists():
        config.write_bytes(subprocess.check_output([program.path, "init", *files]))
    lines = [line.partition("=") for line in (source / "md.mdp").read_text().splitlines()]
    options = {name.strip(): value.split() for name, _, value in lines}
    settings: dict[str, object] = {
        "vary": {"free_energy.state": list(range(len(options["vdw-lambdas"])))},
        "system.hydrogen_mass": 3.024,
        "dynamics.timestep": TIMESTEP,
        "dynamics.steps": round((arguments.ps or default_ps(source)) / TIMESTEP),
        "dynamics.initial_temperature": float(options["ref-t"][0]),
        "barostat.interval": 50,
        "output.dhdl_interval": arguments.interval,
        "output.energy_interval": 5000,
    }
    if not arguments.independent:
        settings["exchange.interval"] = EXCHANGE_INTERVAL
    command = [program.path, "run", str(config), "--output", str(folder / "out"), "--resume", "--json", *program.flags]
    command += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    if arguments.seconds:
        command.append(f"--max-hours={arguments.seconds / 3600}")
    record = folder / "summary.json"
    earlier = json.loads(record.read_text())["seconds"] if record.exists() else 0
    start = time.monotonic()
    result = json.loads(subprocess.check_output(command))
    summary = {
        "seconds": earlier + time.monotonic() - start,
        "ps": (result["step"] or 0) * TIMESTEP,
        "temperature": settings["dynamics.initial_temperature"],
        "ns_per_day": result["ns_per_day"],
        "acceptance": result.get("exchange", {}).get("acceptance"),
    }
    record.write_text(json.dumps(summary))
    print(f"{source.name}: {summary['seconds']:.1f} s, {summary['ns_per_day']:.0f} ns/day in all", flush=True)


def run() -> None:
    parser = argparse.ArgumentParser(prog="hydration.py run")
    parser.add_argument("molecules", type=Path, help="a folder of molecules")
    parser.add_argument("results", type=Path, help="a folder for the runs")
    parser.add_argument("--only", action="append", help="a molecule's folder name; default: all")
    parser.add_argument("--ps", type=float, help=f"of each state; default: {PS_PER_HEAVY_ATOM} for each heavy atom")
    parser.add_argument("--seconds", type=float, help="of wall time, after which a molecule stops short of --ps")
    parser.add_argument("--interval", type=int, default=100, help="steps between samples (default 100)")
    parser.add_argument("--independent", action="store_true", help="the states do not exchange")
    arguments, program = parse(parser)
    names = arguments.only or sorted(path.parent.name for path in arguments.molecules.glob("*/reference.json"))
    if not names:
        parser.error(f"{arguments.molecules} holds no molecules")
    for name in names:
        folder = arguments.results / ("independent" if arguments.independent else "exchange") / name
        run_molecule(program, arguments.molecules.resolve() / name, folder, arguments)


def estimate(folder: Path, temperature: float, discarded: float) -> tuple[float, float]:
    """The hydration free energy and its error in kcal/mol. Hydration runs from the last state to the first."""
    # Neither `run` nor the check of types needs these.
    alchemlyb, estimators, gmx = (
        importlib.import_module(name) for name in ("alchemlyb", "alchemlyb.estimators", "alchemlyb.parsing.gmx")
    )
    windows = [gmx.extract_u_nk(str(path), temperature) for path in sorted(folder.glob("out/replica_*/dhdl.xvg"))]
    windows = [window[window.index.get_level_values("time") >= discarded] for window in windows]
    whole = estimators.MBAR().fit(alchemlyb.concat(windows))
    size = min(map(len, windows)) // BLOCKS
    blocks = [alchemlyb.concat([window.iloc[n * size : (n + 1) * size] for window in windows]) for n in range(BLOCKS)]
    guess = whole.delta_f_.iloc[0].to_numpy()
    values = [estimators.MBAR(initial_f_k=guess).fit(block).delta_f_.iloc[0, -1] for block in blocks]
    error = max(whole.d_delta_f_.iloc[0, -1], statistics.stdev(values) / BLOCKS**0.5)
    return -BOLTZMANN * temperature * whole.delta_f_.iloc[0, -1], BOLTZMANN * temperature * error


def analyse() -> None:
    parser = argparse.ArgumentParser(prog="hydration.py analyse")
    parser.add_argument("results", type=Path, help="the folder that `run` filled")
    parser.add_argument("--discard", type=float, default=30, help="ps at the start of each state (default 30)")
    arguments = parser.parse_args()
    found, passed = {}, []
    for path in sorted(arguments.results.glob("*/*/summary.json")):
        folder, summary = path.parent, json.loads(path.read_text())
        reference = json.loads((folder / "reference.json").read_text())["kcal_per_mol"]
        value, error = found[folder.parent.name, folder.name] = estimate(
            folder, summary["temperature"], arguments.discard
        )
        allowed = max(TOLERANCE, ERRORS_ALLOWED * math.hypot(error, reference["error"]))
        name = f"{folder.name}, {folder.parent.name}, {summary['ps']:.0f} ps in {summary['seconds']:.0f} s"
        passed.append(judge(name, value, error, reference["calculated"], allowed))
        if error >= LARGEST_ERROR:
            print(f"{name}: FAILED, as the error is not below {LARGEST_ERROR}")
            passed.append(False)
    for (kind, name), (value, error) in found.items():
        if kind == "exchange" and ("independent", name) in found:
            expected, its_error = found["independent", name]
            allowed = ERRORS_ALLOWED * math.hypot(error, its_error)
            passed.append(judge(f"{name}, exchange against independent", value, error, expected, allowed))
    if not passed:
        parser.error(f"{arguments.results} holds no finished runs")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    COMMANDS = {"run": run, "analyse": analyse}
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[sys.argv.pop(1)]()
