"""Semi-supervised heterogeneous domain adaptation: label a target with help from a source whose features differ."""

from typing import TYPE_CHECKING

from sshda.lazy import exports

if TYPE_CHECKING:
    from sshda.audit import audit_accuracy, audit_sample
    from sshda.auto.estimator import AutoHDA
    from sshda.baselines.augmented.hfa import HFA
    from sshda.baselines.augmented.shfa import SHFA
    from sshda.io.models import load, save
    from sshda.khda.estimator import KHDA
    from sshda.labels import mark_unlabeled
    from sshda.neural.jmea import JMEA
    from sshda.source import Source
    from sshda.study.protocol import compare
    from sshda.study.scaling.sweeping import scaling_study
    from sshda.study.transfer import transfer_report
    from sshda.suggestion import suggest
    from sshda.tables.frame import Frame
    from sshda.version import __version__ as __version__

__all__ = [
    "HFA",
    "JMEA",
    "KHDA",
    "SHFA",
    "AutoHDA",
    "Frame",
    "Source",
    "audit_accuracy",
    "audit_sample",
    "compare",
    "load",
    "mark_unlabeled",
    "save",
    "scaling_study",
    "suggest",
    "transfer_report",
]

__getattr__, __dir__ = exports(
    __name__,
    {
        "AutoHDA": "sshda.auto.estimator",
        "Frame": "sshda.tables.frame",
        "HFA": "sshda.baselines.augmented.hfa",
        "JMEA": "sshda.neural.jmea",
        "KHDA": "sshda.khda.estimator",
        "SHFA": "sshda.baselines.augmented.shfa",
        "Source": "sshda.source",
        "__version__": "sshda.version",
        "audit_accuracy": "sshda.audit",
        "audit_sample": "sshda.audit",
        "baselines": "sshda.baselines",
        "compare": "sshda.study.protocol",
        "datasets": "sshda.datasets",
        "load": "sshda.io.models",
        "mark_unlabeled": "sshda.labels",
        "model_selection": "sshda.model_selection",
        "pairwise": "sshda.pairwise",
        "save": "sshda.io.models",
        "scaling_study": "sshda.study.scaling.sweeping",
        "study": "sshda.study",
        "suggest": "sshda.suggestion",
        "transfer_report": "sshda.study.transfer",
    },
)
