"""Python's values in the forms that the engine reads: configs, overrides and arrays."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._load import FOLDER

FilePath = str | os.PathLike[str]
Floats = NDArray[np.float64]
Config = FilePath | Mapping[str, Any]
"""A YAML config or a .tpr, the name of a config that comes with tallymd, or a config's sections as a dict."""


def find_config(config: FilePath) -> Path:
    """A name such as "small" means the config that comes with tallymd, unless a file has that name."""
    path = Path(config).expanduser()
    shipped = {file.stem: file for file in (FOLDER / "share/tallymd/configs").glob("*.yaml")}
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if path.name not in shipped:
        raise InputError(f"{path}: there is no such file; these come with tallymd: {', '.join(sorted(shipped))}")
    return shipped[path.name]


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise InputError(f"a config cannot hold {value!r}; give plain numbers in nm, ps, K, bar, amu and kJ/mol")


def as_yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def as_overrides(values: Mapping[str, Any] | None) -> list[str]:
    """As the command line's --set takes them."""
    return [f"{key}={as_yaml(value)}" for key, value in (values or {}).items()]


def as_vectors(value: Any, rows: int, name: str, unit: str = "nm") -> Floats:
    """A finite array of rows x 3. The quantities of OpenMM and of OpenFF are converted to `unit`, "nm" or "nm/ps"."""
    try:
        if isinstance(value, list | tuple) and value and hasattr(value[0], "unit"):
            value = [as_vectors(row, 1, name, unit)[0] for row in value]
        elif hasattr(value, "value_in_unit"):
            from openmm.unit import nanometer, picosecond

            value = value.value_in_unit(nanometer if unit == "nm" else nanometer / picosecond)
        elif hasattr(value, "m_as"):
            value = value.m_as(unit)
        array = np.array(value, ndmin=2).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers in {unit}: {error}") from error
    if array.shape != (rows, 3):
        raise InputError(f"{name} must have the shape {(rows, 3)}, not {np.shape(value)}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: row {np.argwhere(~np.isfinite(array))[0, 0]} is not finite")
    return array
