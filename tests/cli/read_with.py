"""read_with.py MDAnalysis|mdtraj TRAJECTORY...: prints each one's frames as JSON, in nm, ps and degrees."""

import json
import os
import sys
from pathlib import Path


def with_mdanalysis(path):
    import MDAnalysis

    for step in MDAnalysis.Universe(str(path.with_name("final.gro")), str(path)).trajectory:
        cell = [*(step.dimensions[:3] / 10).tolist(), *step.dimensions[3:].tolist()]
        velocity = {"velocity": (step.velocities[-1] / 10).tolist()} if step.has_velocities else {}
        yield {"positions": (step.positions / 10).tolist(), "cell": cell, "time": float(step.time), **velocity}


def with_mdtraj(path):
    import mdtraj

    read = mdtraj.load(str(path), top=str(path.with_name("final.gro")))
    for positions, lengths, angles in zip(read.xyz, read.unitcell_lengths, read.unitcell_angles):
        yield {"positions": positions.tolist(), "cell": [*lengths.tolist(), *angles.tolist()]}


if __name__ == "__main__":
    # The readers' C code prints too.
    result = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    reader = with_mdanalysis if sys.argv[1] == "MDAnalysis" else with_mdtraj
    json.dump([list(reader(Path(path))) for path in sys.argv[2:]], result)
    result.close()
