"""One system, stepped in this process."""

import operator
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._config import Config, FilePath, Floats, as_overrides, as_vectors, as_yaml, find_config
from ._errors import InputError, report
from ._load import Options, Session
from ._openmm import write_system
from ._progress import Progress

Records = dict[str, NDArray[Any]]
"""Columns by name. "step" holds integers, and all others floats."""

# Ctrl-C is heard only between two calls of the engine, and each call ends in a wait for the device.
BATCH_SECONDS = 0.2


class Simulation:
    """One copy of a system on one back end.

    It writes no files unless asked to, and ignores `dynamics.steps`, `replicas` and where the output goes. Arrays are
    in the input's order of atoms, and are copies: change one, and then assign it.

    Args:
        config: A YAML config or a .tpr, a name such as "small", or a dict. A dict's paths are relative to the working
            folder.
        backend: "auto", "gpu", "cpu", "reference", "emulated32" or "emulated64".
        accumulation: "auto", "native", "cas", "fixed" or "fixed32". By default it is the config's.
        threads: Of the cpu back end; 0 means all that the process may use.
        device: Which GPU, from 0.
        prepare: Whether to minimise if the config says so, check for clashes, constrain and draw velocities. If not,
            the state is exactly the input's.
        overrides: Values that replace the config's, such as {"barostat.pressure": 2}.
        strict: Refuse a setting of a .tpr or an OpenMM System that would be replaced by a close one.

    Attributes:
        records: What the last call of `step` recorded, also if it was interrupted or failed.
        pull_records: The same for the columns of pull.csv; empty without pulling.
    """

    def __init__(
        self,
        config: Config,
        backend: str = "auto",
        accumulation: str | None = None,
        *,
        threads: int = 0,
        device: int | None = None,
        prepare: bool = True,
        overrides: Mapping[str, Any] | None = None,
        strict: bool = False,
    ) -> None:
        options = Options()
        options.backend = backend
        options.accumulation = accumulation or ""
        options.threads = threads
        options.device = device
        options.prepare = prepare
        options.strict = strict
        options.overrides = as_overrides(overrides)
        if isinstance(config, Mapping):
            self._session = Session(None, as_yaml(config), options)
        else:
            self._session = Session(find_config(config), "", options)
        self._lock = threading.RLock()
        self._batch = 1
        self.records: Records = {}
        self.pull_records: Records = {}
        self._report()

    @classmethod
    def from_openmm(
        cls,
        system: Any,
        positions: Any,
        config: Mapping[str, Any] | None = None,
        *,
        velocities: Any = None,
        box: Any = None,
        topology: Any = None,
        overrides: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> "Simulation":
        """Makes a simulation of an `openmm.System`.

        The cut-off, the accuracy of PME, the constraints and any barostat are the System's, unless `config` says
        otherwise. A System has no integrator, so give `config` the time step and the thermostat.

        Args:
            system: An `openmm.System` with PME.
            positions: Of every particle: a quantity, or an array in nm.
            config: Any sections of a config, such as {"thermostat": {"temperature": 300}}.
            velocities: By default they are drawn at the thermostat's temperature.
            box: Three vectors; by default the System's.
            topology: An `openmm.app.Topology`, for the names that groups such as "backbone" need.
            overrides: As for `Simulation`, whose other arguments may follow too.
        """
        with tempfile.TemporaryDirectory(prefix="tallymd-") as folder:
            files = write_system(Path(folder), system, positions, velocities, box, topology)
            return cls(config or {}, overrides={**(overrides or {}), **files}, **options)

    def _report(self) -> None:
        for line in self._session.take_log():
            report(line)

    @contextmanager
    def _engine(self) -> Iterator[Session]:
        """The engine works without the GIL, so threads must take turns."""
        with self._lock:
            try:
                yield self._session
            finally:
                self._report()

    def step(self, count: int = 1, *, progress: bool = True) -> Records:
        """Takes steps, and returns the columns of energy.csv.

        There is a row for each multiple of `output.energy_interval` from the current step up to, but without, the one
        reached, so the records of successive calls join up. How a run is cut into calls changes no result. Other
        threads run meanwhile. Ctrl-C stops it at a whole step, from which it can go on.

        Args:
            count: How many steps.
            progress: Whether to show a bar once the call has taken two seconds.
        """
        count = operator.index(count)
        if not 0 <= count < 2**62:
            raise InputError(f"cannot take {count} steps")
        bar = Progress(progress)
        with self._engine() as engine:
            end = engine.current_step() + count
            try:
                engine.step(0)  # names the columns
                self._step_to(end, bar)
            finally:
                self.records, self.pull_records = map(_with_whole_steps, engine.take_records())
                bar.close(finished=engine.current_step() == end)
            return self.records

    def _step_to(self, end: int, bar: Progress) -> None:
        first = step = self._session.current_step()
        while step < end:
            target = step + self._batch
            if self._batch > 200:
                target -= target % 100  # every search period divides this, and a back end is fastest when cut there
            steps = min(target, end) - step
            began = time.perf_counter()
            self._session.step(steps)
            rate = steps / (time.perf_counter() - began)
            # A short call says little about a long one, so the length grows by a factor at a time.
            self._batch = int(min(max(rate * BATCH_SECONDS, 1), 8 * self._batch))
            step += steps
            self._report()
            speed = rate * self._session.timestep() * 86.4
            text = f"step {step}  {speed:.1f} ns/day  {(end - step) / rate:.0f} s left"
            bar.show(100 * (step - first) / (end - first), text)

    @property
    def positions(self) -> Floats:
        """In nm. Molecules may be split over the boundary. Assigning them places the virtual sites again."""
        with self._engine() as engine:
            return engine.positions()

    @positions.setter
    def positions(self, positions: ArrayLike) -> None:
        with self._engine() as engine:
            engine.set_positions(as_vectors(positions, self.atoms, "positions"))

    @property
    def velocities(self) -> Floats:
        """In nm/ps, and half a step behind the positions."""
        with self._engine() as engine:
            return engine.velocities()

    @velocities.setter
    def velocities(self, velocities: ArrayLike) -> None:
        with self._engine() as engine:
            engine.set_velocities(as_vectors(velocities, self.atoms, "velocities", "nm/ps"))

    @property
    def box(self) -> Floats:
        """A vector in each row, in nm, with zeros above the diagonal.

        Assigning it scales nothing. Positions that were assigned since the last step stay as they were given; otherwise
        molecules are first made whole in the old box.
        """
        with self._engine() as engine:
            return np.array(engine.box())

    @box.setter
    def box(self, box: ArrayLike) -> None:
        with self._engine() as engine:
            engine.set_box(as_vectors(box, 3, "the box").tolist())

    def whole_positions(self) -> Floats:
        """In nm, with each molecule whole and its centre in the box, as OpenMM and most analyses want them."""
        with self._engine() as engine:
            return engine.whole_positions()

    def forces(self) -> Floats:
        """In kJ/mol/nm, without those of the constraints. Those on virtual sites are passed to their parents."""
        with self._engine() as engine:
            return engine.forces()

    def energies(self) -> dict[str, float]:
        """In kJ/mol: each term and "potential" at the current positions, and "kinetic" of the current velocities."""
        with self._engine() as engine:
            return engine.energies()

    def set(self, key: str, value: float) -> None:
        """Changes a parameter from this step on. Checkpoints keep the change.

        Args:
            key: "thermostat.temperature", "barostat.pressure", "pull.N.start", "pull.N.rate" or
                "pull.N.force_constant", with N from 0.
            value: In the key's unit.
        """
        with self._engine() as engine:
            engine.set(key, value)

    def save_checkpoint(self, path: FilePath) -> None:
        """Writes the state. The file also serves as another config's `system.coordinates`."""
        with self._engine() as engine:
            engine.save_checkpoint(path)

    def load_checkpoint(self, path: FilePath) -> None:
        """Goes on from a checkpoint of the same system; under "fixed" and the same settings, bit for bit."""
        with self._engine() as engine:
            engine.load_checkpoint(path)

    @property
    def current_step(self) -> int:
        """The step reached."""
        with self._engine() as engine:
            return engine.current_step()

    @property
    def state_hash(self) -> str:
        """Of every bit of the positions, velocities and box, as `tallymd run` prints it."""
        with self._engine() as engine:
            return engine.state_hash()

    @property
    def choices(self) -> dict[str, str]:
        """What it runs on: "backend", "accumulation" and, on a GPU, "device" and more."""
        with self._engine() as engine:
            return engine.choices()

    @property
    def timestep(self) -> float:
        """In ps."""
        return self._session.timestep()

    @property
    def atoms(self) -> int:
        """How many there are, virtual sites included."""
        return self._session.atoms()

    @property
    def masses(self) -> Floats:
        """In amu; 0 for a virtual site."""
        return self._session.masses()

    @property
    def charges(self) -> Floats:
        """In units of e."""
        return self._session.charges()

    @property
    def atom_names(self) -> NDArray[np.str_]:
        """Each atom's name."""
        return np.array(self._session.atom_names())

    @property
    def residue_names(self) -> NDArray[np.str_]:
        """The name of each atom's residue."""
        return np.array(self._session.residue_names())

    @property
    def residue_numbers(self) -> NDArray[np.int32]:
        """The number of each atom's residue."""
        return self._session.residue_numbers()

    def __repr__(self) -> str:
        return f"<tallymd.Simulation of {self.atoms} atoms on {self.choices['backend']}, at step {self.current_step}>"


def _with_whole_steps(columns: Records) -> Records:
    return columns | {"step": columns["step"].astype(np.int64)} if columns else columns
