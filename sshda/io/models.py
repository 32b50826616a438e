"""Saved models: a zip of one JSON description and plain .npy arrays."""

import json
import os
from functools import cache
from pathlib import PurePath
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from numpy.lib import format as npy
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from sshda.base import HDAClassifier
from sshda.io.dataset import FilePath
from sshda.io.npz import read_member
from sshda.io.plain import decode, encode
from sshda.io.soundness import check_model, check_record
from sshda.methods import METHODS, make_method
from sshda.runtime.memory import require_memory
from sshda.runtime.output import atomic_write
from sshda.tables.encoder import TableEncoder

FORMAT = "sshda model"
VERSION = 1
_DESCRIPTION = "model.json"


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

    description = {
        "format": FORMAT,
        "version": VERSION,
        "method": method,
        "parameters": plain(_parameters(model)),
        "fitted": plain({name: value for name, value in vars(model).items() if _is_fitted_name(model, name)}),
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
    with open(path, "rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
        try:
            if not is_zip:
                raise _Unsupported("is not a model that sshda saved")
            with ZipFile(file) as archive:
                return _restore(archive, os.fstat(file.fileno()).st_size)
        except _Unsupported as error:
            raise ValueError(f"{path} {error}.") from None
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # damage can surface as any error of zipfile, json, NumPy or the model itself
            raise ValueError(f"{path} is truncated or damaged: {str(error).rstrip('.')}.") from error


def _restore(archive: ZipFile, size: int) -> HDAClassifier:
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
    parameters, fitted = (
        {name: decode(node, array, check_record) for name, node in description[part].items()}
        for part in ("parameters", "fitted")
    )
    model = make_method(description["method"], **parameters)
    if foreign := [name for name in fitted if not _is_fitted_name(model, name)]:
        raise ValueError(f"{foreign[0]!r} is not a fitted attribute")
    vars(model).update(fitted)
    vars(model).setdefault("encoder_", TableEncoder(model.n_features_in_, fitted.get("feature_names_in_")))
    check_model(model)
    return model


def _parameters(model: HDAClassifier) -> dict[str, Any]:
    """A path or a torch device is kept as the string that means the same."""
    return {
        name: str(value) if name == "device" or isinstance(value, PurePath) else value
        for name, value in model.get_params(deep=False).items()
    }


def _is_fitted_name(model: HDAClassifier, name: str) -> bool:
    return name.endswith("_") and not name.startswith("__") and not hasattr(type(model), name)
