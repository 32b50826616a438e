"""The paper's ablation studies, as methods to compare."""

from typing import Any

from sklearn.base import clone

from sshda.study.variants import make_variant

_CHANGES: dict[str, dict[str, dict[str, Any]]] = {
    "KHDA": {
        "no alignment": {"alignment": False},
        "no graph": {"n_neighbors": 0},
        "rho=0": {"rho": 0},
        "sigma=0": {"sigma": 0},
        "h* alone": {"classifiers": ("h_star",)},
        "h~ alone": {"classifiers": ("h_tilde",)},
        "h alone": {"classifiers": ("h",)},
        "no h*": {"classifiers": ("h", "h_tilde")},
        "no h~": {"classifiers": ("h", "h_star")},
        "no h": {"classifiers": ("h_star", "h_tilde")},
    },
    "JMEA": {
        "no joint risk": {"joint_risk": 0},
        "no target risk": {"target_risk": 0},
        "no target alignment": {"rho_lambda": 0},
        "no domain alignment": {"rho": 0},
        "no checking or selection": {"co_teaching": False, "initial_share": 1},
        "no selection": {"initial_share": 1},
        "no checking": {"co_teaching": False},
    },
}


def ablations(method: Any) -> dict[str, Any]:
    """The whole method, and then the columns of Table 6 (KHDA) or Table 7 (JMEA) of Fang et al. (2023).

    Pass the result to `sshda.compare` as `methods`. `method` is a name, or an estimator whose other parameters are
    kept. Each variant is fitted afresh, so "h alone" also makes its pseudo-labels by h alone.

    Examples
    --------
    >>> ablations("khda")["no graph"]
    KHDA(n_neighbors=0)
    """
    whole = make_variant(method).estimator
    if (name := type(whole).__name__) not in _CHANGES:
        raise ValueError(f"The paper has ablations of {' and '.join(_CHANGES)}, and not of {name}.")
    return {name: whole} | {label: clone(whole).set_params(**change) for label, change in _CHANGES[name].items()}
