"""Comparing methods, testing whether a source helps, and measuring and drawing what a fit did."""

from typing import TYPE_CHECKING

from sshda.lazy import exports

if TYPE_CHECKING:
    from sshda.datasets.task import Task
    from sshda.study.ablation import ablations
    from sshda.study.comparison import Comparison
    from sshda.study.curves import Point
    from sshda.study.discrepancies import (
        class_alignment,
        combined_risk,
        disparity_distance,
        mmd,
        projected_mmd,
        target_alignment,
        transfer_error_rate,
    )
    from sshda.study.intervals import Estimate
    from sshda.study.measurements import measure
    from sshda.study.plots.label_map import LabelMapDisplay
    from sshda.study.plots.models import CommonSpaceDisplay, ConvergenceDisplay
    from sshda.study.plots.scaling import ScalingDisplay
    from sshda.study.plots.scores import AccuracyDisplay, SensitivityDisplay, TransferDisplay
    from sshda.study.report import TransferReport
    from sshda.study.scaling.result import ScalingStudy
    from sshda.study.spaces import common_space
    from sshda.study.tables import Table
    from sshda.study.variants import TargetOnly
    from sshda.study.verdict import LinkWorth

__all__ = [
    "AccuracyDisplay",
    "CommonSpaceDisplay",
    "Comparison",
    "ConvergenceDisplay",
    "Estimate",
    "LabelMapDisplay",
    "LinkWorth",
    "Point",
    "ScalingDisplay",
    "ScalingStudy",
    "SensitivityDisplay",
    "Table",
    "TargetOnly",
    "Task",
    "TransferDisplay",
    "TransferReport",
    "ablations",
    "class_alignment",
    "combined_risk",
    "common_space",
    "disparity_distance",
    "measure",
    "mmd",
    "projected_mmd",
    "target_alignment",
    "transfer_error_rate",
]

_MODULES = {
    "ablation": "ablations",
    "comparison": "Comparison",
    "discrepancies": "class_alignment combined_risk disparity_distance mmd projected_mmd target_alignment "
    "transfer_error_rate",
    "intervals": "Estimate",
    "measurements": "measure",
    "plots.label_map": "LabelMapDisplay",
    "plots.models": "CommonSpaceDisplay ConvergenceDisplay",
    "plots.scaling": "ScalingDisplay",
    "plots.scores": "AccuracyDisplay SensitivityDisplay TransferDisplay",
    "report": "TransferReport",
    "curves": "Point",
    "scaling.result": "ScalingStudy",
    "spaces": "common_space",
    "tables": "Table",
    "variants": "TargetOnly",
    "verdict": "LinkWorth",
}

__getattr__, __dir__ = exports(
    __name__,
    {name: f"{__name__}.{module}" for module, names in _MODULES.items() for name in names.split()}
    | {"Task": "sshda.datasets.task"},
)
