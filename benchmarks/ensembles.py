#!/usr/bin/env python3
"""Checks every thermostat and barostat on 1,000 waters.

At constant volume the kinetic energy must have the canonical mean and variance. At constant pressure the density must
be GROMACS's. Each is allowed 3.5 standard errors. docs/validation.md says how GROMACS's figure was measured.
Runs much shorter than the default underestimate their errors, and may fail by chance.
"""

import argparse
import math
import statistics
import sys

from validation import Program, judge, mean_and_error, parse

BOLTZMANN, TEMPERATURE = 0.00831446261815324, 300
GROMACS_DENSITY, GROMACS_ERROR = 987.0, 1.0
SETTLING = 5.0  # ps
ERRORS_ALLOWED = 3.5
# Tight coupling makes the samples independent sooner; the ensemble does not depend on it.
THERMOSTATS = {
    "v-rescale": {"type": "v-rescale", "temperature": TEMPERATURE, "tau": 0.1, "interval": 10},
    "langevin": {"type": "langevin", "temperature": TEMPERATURE, "tau": 0.5},
}


def check_kinetic(program: Program, thermostat: str, common: dict[str, object]) -> list[bool]:
    run = program.run("water", common | {"thermostat": THERMOSTATS[thermostat], "barostat": {"type": "none"}})
    half_freedom = (2 * run.atoms - (0 if thermostat == "langevin" else 3)) / 2
    kinetic = [energy / (BOLTZMANN * TEMPERATURE) for energy in run.after(SETTLING)["kinetic"]]
    centre = statistics.fmean(kinetic)
    results = []
    for name, values in (("mean", kinetic), ("variance", [(k - centre) ** 2 for k in kinetic])):
        ratio, error = mean_and_error([value / half_freedom for value in values], 20)
        results.append(judge(f"{thermostat}: kinetic {name} / canonical", ratio, error, 1, ERRORS_ALLOWED * error))
    return results


def check_density(program: Program, thermostat: str, coupling: str, common: dict[str, object]) -> bool:
    # Nothing holds a liquid's shape, so under semi-isotropic coupling its height wanders: by about 9% in 200 ps here.
    tau = 0.5 if coupling == "isotropic" else 1.0
    barostat = {"type": "c-rescale", "pressure": 1.0, "tau": tau, "interval": 10, "coupling": coupling}
    run = program.run("water", common | {"thermostat": THERMOSTATS[thermostat], "barostat": barostat})
    density, error = mean_and_error(run.after(SETTLING)["density"])
    allowed = ERRORS_ALLOWED * math.hypot(error, GROMACS_ERROR)
    return judge(f"{thermostat}, {coupling}: density, kg/m3", density, error, GROMACS_DENSITY, allowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ps", type=float, default=200, help="the length of each of the six runs (default 200)")
    arguments, program = parse(parser)
    common: dict[str, object] = {"dynamics.steps": round(arguments.ps / 0.002), "output.energy_interval": 20}
    results = []
    for thermostat in THERMOSTATS:
        results += check_kinetic(program, thermostat, common)
        results += [check_density(program, thermostat, mode, common) for mode in ("isotropic", "semi-isotropic")]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
