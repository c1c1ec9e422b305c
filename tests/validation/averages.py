#!/usr/bin/env python3
"""Checks the small system's averages under the benchmark protocol against GROMACS's, and its conserved energy."""

import argparse
import sys

from validation import Run, judge, mean_and_error, parse

# GROMACS 2026.3 over 1 ns: the mean, the difference allowed, and the RMS fluctuation.
GROMACS = {"temperature": (299.97, 0.5, 1.90), "potential": (-331394, 300, 533), "density": (1021.3, 1.5, 3.0)}
LARGEST_DRIFT = 3e-4  # kJ/mol/ps per atom


def check_averages(run: Run) -> list[bool]:
    results = []
    for name, (expected, allowed, fluctuation) in GROMACS.items():
        mean, error = mean_and_error(run.columns[name])
        results.append(judge(f"small: mean {name}", mean, error, expected, allowed))
        variance, error = mean_and_error([(value - mean) ** 2 for value in run.columns[name]])
        rms = variance**0.5
        results.append(judge(f"small: RMS of {name}", rms, error / (2 * rms), fluctuation, 0.2 * fluctuation))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ps", type=float, default=1000, help="the length of the run (default 1000)")
    arguments, program = parse(parser)
    run = program.run("small", {"dynamics.steps": round(arguments.ps / 0.002), "output.energy_interval": 100})
    results = check_averages(run)
    results.append(judge("small: drift, kJ/mol/ps per atom", *run.drift("conserved"), 0, LARGEST_DRIFT))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
