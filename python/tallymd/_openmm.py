"""An OpenMM System and its coordinates, as the files that the engine reads."""

import re
from pathlib import Path
from typing import Any

from ._config import Floats, as_vectors
from ._errors import InputError


def _residue_labels(topology: Any) -> dict[int, str]:
    """By index. Two neighbours of one number and name, as 52 and 52A may be, align the number differently."""
    labels: dict[int, str] = {}
    for residue in topology.residues():
        given = str(residue.id).strip()
        number = given if re.fullmatch(r"[0-9]{1,5}|-[0-9]{1,4}", given) else str((residue.index + 1) % 100_000)
        label = f"{number:>5}{residue.name:<5.5}"
        labels[residue.index] = f"{number:<5}{label[5:]}" if label == labels.get(residue.index - 1) else label
    return labels


def _write_gro(path: Path, topology: Any, positions: Floats, velocities: Floats | None, box: Floats) -> None:
    """With more digits than usual. Blank names leave the engine to name the atoms by their masses."""
    labels = [" " * 15] * len(positions)
    if topology is not None:
        residues = _residue_labels(topology)
        labels = [f"{residues[atom.residue.index]}{atom.name or 'X':>5.5}" for atom in topology.atoms()]
        if len(labels) != len(positions):
            raise InputError(f"the topology has {len(labels)} atoms, and the System {len(positions)} particles")
    if box[0, 1] or box[0, 2] or box[1, 2]:
        raise InputError("the first box vector must lie along x, and the second in the xy plane")
    with path.open("w", encoding="ascii", errors="replace") as file:
        file.write(f"From OpenMM\n{len(positions)}\n")
        for index, label in enumerate(labels):
            numbers = [*positions[index], *(() if velocities is None else velocities[index])]
            file.write(f"{label}{(index + 1) % 100_000:5}{''.join(f'{number:24.15f}' for number in numbers)}\n")
        file.write(" ".join(f"{number:.15f}" for number in box.flat[[0, 4, 8, 1, 2, 3, 5, 6, 7]]) + "\n")


def write_system(
    folder: Path, system: Any, positions: Any, velocities: Any, box: Any, topology: Any
) -> dict[str, Path]:
    """Returns the config keys that name the files."""
    if not hasattr(system, "getNumParticles") or not hasattr(system, "getDefaultPeriodicBoxVectors"):
        raise InputError(f"an openmm.System is wanted, not {type(system).__name__}; a system.xml goes in the config")
    if topology is not None and not callable(getattr(topology, "atoms", None)):
        raise InputError(f"the topology must be an openmm.app.Topology, not {type(topology).__name__}")
    from openmm import XmlSerializer

    count = system.getNumParticles()
    files = {"system.topology": folder / "system.xml", "system.coordinates": folder / "positions.gro"}
    _write_gro(
        files["system.coordinates"],
        topology,
        as_vectors(positions, count, "positions"),
        None if velocities is None else as_vectors(velocities, count, "velocities", "nm/ps"),
        as_vectors(system.getDefaultPeriodicBoxVectors() if box is None else box, 3, "the box"),
    )
    files["system.topology"].write_text(XmlSerializer.serialize(system), encoding="utf-8")
    return files
