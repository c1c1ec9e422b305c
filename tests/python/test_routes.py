"""Python gives the run that the command line gives. tests/faults/test_routes.py describes the input."""

from pathlib import Path

import pytest

import tallymd

INPUTS = Path(__file__).resolve().parents[1] / "faults/routes"


@pytest.mark.parametrize("config", ["md.yaml", "topol.tpr"])
def test_groups_restraints_and_pulling_give_the_command_lines_hash(config, options):
    simulation = tallymd.Simulation(INPUTS / config, **options)
    simulation.step(40)
    assert simulation.state_hash == tallymd.run(INPUTS / "md.yaml", **options)["state_hash"]
