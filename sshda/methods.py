"""Every method, by its lower-case name. Importing this module imports none of them."""

from importlib import import_module
from typing import Any

_PUBLIC_NAMES = {
    "sshda": ("AutoHDA", "KHDA", "JMEA", "HFA", "SHFA"),
    "sshda.baselines": ("NN1", "SVMt", "DAMA", "GJDA", "CDLS", "DACoM", "SGW", "CDSPP", "TNT", "STN", "SSAN"),
}

METHODS = {name.lower(): (package, name) for package, names in _PUBLIC_NAMES.items() for name in names}
"""The package that exports each method, and its class name."""


def make_method(name: str, **parameters: Any) -> Any:
    """A new estimator, by its name in any case.

    Examples
    --------
    >>> make_method("khda", rho=2)
    KHDA(rho=2)
    """
    if name.lower() not in METHODS:
        raise ValueError(f"No method is named {name!r}. Choose from {', '.join(METHODS)}.")
    package, class_name = METHODS[name.lower()]
    estimator = getattr(import_module(package), class_name)()
    known = estimator.get_params()
    if unknown := [key for key in parameters if key not in known]:
        raise ValueError(f"{class_name} has no parameter {unknown[0]!r}. It has {', '.join(known)}.")
    return estimator.set_params(**parameters)
