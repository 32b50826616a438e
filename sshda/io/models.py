"""Saved models: a zip of one JSON description and plain .npy arrays."""

import json
import os
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import PurePath
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from numpy.lib import format as npy
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from sshda.base import HDAClassifier
from sshda.io.dataset import FilePath
from sshda.io.migration import from_version_1, version_1_record
from sshda.io.npz import read_member
from sshda.io.plain import decode, encode
from sshda.io.records import UnknownRecord, make_record
from sshda.io.soundness import check_model
from sshda.methods import METHODS, make_method
from sshda.predictors.composition import Form
from sshda.runtime.memory import require_memory
from sshda.runtime.output import atomic_write

FORMAT = "sshda model"
VERSION = 2
_DESCRIPTION = "model.json"
_SCHEMA = ("n_features_in_", "feature_names_in_", "encoder_", "column_notes_")
_OUTPUT = ("classes_", "temperature_")
_SECTIONS = ("schema", "predictor", "results")


@dataclass(frozen=True)
class FileLayout:
    """What the command line needs in order to read another file as it read the target."""

    id_column: str | None = None
    first_index: int | None = None  # of an svmlight file's features


class _Unsupported(ValueError):
    """A file that is not damaged, but is not for this version to read."""


def save(model: HDAClassifier, path: FilePath) -> None:
    """Write a fitted estimator to a file that holds no code.

    The write is atomic, and equal models give equal bytes. Time and size are those of the model's arrays.

    Parameters
    ----------
    model : estimator
        Any of sshda's, fitted on feature arrays.
    path : str or path

    Examples
    --------
    >>> import tempfile
    >>> from sshda import KHDA
    >>> X = [[0.0, 1.0], [0.1, 1.0], [1.0, 0.1], [1.0, 0.0]]
    >>> model = KHDA().fit(X, ["a", None, None, "b"], source=None)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.sshda")
    ...     load(f"{folder}/model.sshda").predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """
    write_model(model, path, FileLayout())


def write_model(model: HDAClassifier, path: FilePath, layout: FileLayout) -> None:
    """`save`, with the layout of the file that the model was fitted on."""
    method = type(model).__name__
    if method.lower() not in METHODS or type(make_method(method)) is not type(model):
        raise TypeError(f"save takes one of sshda's own estimators, not {method}. For a pipeline, save its last step.")
    check_is_fitted(model)
    arrays: list[NDArray[Any]] = []

    def plain(values: dict[str, Any]) -> dict[str, Any]:
        encoded = {}
        for name, value in sorted(values.items()):
            try:
                encoded[name] = encode(value, arrays)
            except TypeError as error:
                raise TypeError(f"The {name} of this {method} cannot be saved without running code: {error}.") from None
        return encoded

    fitted = {name: value for name, value in vars(model).items() if _is_fitted_name(model, name)}
    description = {
        "format": FORMAT,
        "version": VERSION,
        "method": method,
        "parameters": plain(_parameters(model)),
        "file": plain(asdict(layout)),
        **{part: plain({k: v for k, v in fitted.items() if _section(k, v) == part}) for part in _SECTIONS},
    }
    with atomic_write(path, binary=True) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_DESCRIPTION), json.dumps(description))
        for position, array in enumerate(arrays):
            with archive.open(ZipInfo(f"{position}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def load(path: FilePath) -> Any:
    """Read an estimator that `save` wrote. It predicts exactly as it did, and no code from the file is run.

    Parameters
    ----------
    path : str or path

    Raises
    ------
    ValueError
        If the file is not a saved model, is damaged or inconsistent, or comes from a newer format.
    """
    return read_model(path)[0]


def read_model(path: FilePath) -> tuple[Any, FileLayout]:
    """`load`, with the layout of the file that the model was fitted on."""
    with open(path, "rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
        try:
            if not is_zip:
                raise _Unsupported("is not a model that sshda saved")
            with ZipFile(file) as archive:
                return _restore(archive, os.fstat(file.fileno()).st_size)
        except _Unsupported as error:
            raise ValueError(f"{path} {error}.") from None
        except UnknownRecord as error:
            raise ValueError(f"{path} holds a {error.args[0]!r}, which this sshda lacks. Upgrade sshda.") from None
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # damage can surface as any error of zipfile, json, NumPy or the model itself
            raise ValueError(f"{path} is truncated or damaged: {str(error).rstrip('.')}.") from error


def _restore(archive: ZipFile, size: int) -> tuple[HDAClassifier, FileLayout]:
    if _DESCRIPTION not in archive.namelist():
        raise _Unsupported("is not a model that sshda saved")
    # Nothing is compressed, so no file can ask for more memory than its own size.
    members = archive.infolist()
    if any(member.compress_type != ZIP_STORED for member in members) or sum(m.file_size for m in members) > size:
        raise ValueError("its parts are compressed, or declare more bytes than the file has")
    require_memory(size, f"Loading {archive.filename}", "Use a larger machine.")

    description = json.loads(archive.read(_DESCRIPTION))
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise _Unsupported("is not a model that sshda saved")
    if description["version"] > VERSION:
        raise _Unsupported(
            f"has the newer format {description['version']}, and this sshda reads {VERSION}. Upgrade sshda"
        )
    if description["method"].lower() not in METHODS:
        raise _Unsupported(f"holds the method {description['method']!r}, which this sshda lacks. Upgrade sshda")

    array = cache(lambda position: read_member(archive, str(position)))

    def section(part: str, record: Any = make_record) -> dict[str, Any]:
        return {name: decode(node, array, record) for name, node in description[part].items()}

    if description["version"] == 1:
        fitted, details = from_version_1(description["method"], section("fitted", version_1_record))
    else:
        fitted = {name: value for part in _SECTIONS for name, value in section(part).items()}
        details = section("file")
    model = make_method(description["method"], **section("parameters"))
    if foreign := [name for name in fitted if not _is_fitted_name(model, name)]:
        raise ValueError(f"{foreign[0]!r} is not a fitted attribute")
    vars(model).update(fitted)
    check_model(model)
    return model, FileLayout(**details)


def _section(name: str, value: Any) -> str:
    return "schema" if name in _SCHEMA else "predictor" if name in _OUTPUT or isinstance(value, Form) else "results"


def _parameters(model: HDAClassifier) -> dict[str, Any]:
    """A path or a torch device is kept as the string that means the same."""
    return {
        name: str(value) if name == "device" or isinstance(value, PurePath) else value
        for name, value in model.get_params(deep=False).items()
    }


def _is_fitted_name(model: HDAClassifier, name: str) -> bool:
    return name.endswith("_") and not name.startswith("__") and not hasattr(type(model), name)
