"""Comparing methods, testing whether a source helps, and measuring and drawing what a fit did."""

from typing import TYPE_CHECKING

from sshda.lazy import exports

if TYPE_CHECKING:
    from sshda.study.ablation import ablations
    from sshda.study.comparison import Comparison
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
    from sshda.study.plots import (
        AccuracyDisplay,
        CommonSpaceDisplay,
        ConvergenceDisplay,
        SensitivityDisplay,
        TransferDisplay,
    )
    from sshda.study.spaces import common_space
    from sshda.study.splits import Task
    from sshda.study.tables import Table
    from sshda.study.transfer import TransferReport
    from sshda.study.variants import TargetOnly

__all__ = [
    "AccuracyDisplay",
    "CommonSpaceDisplay",
    "Comparison",
    "ConvergenceDisplay",
    "Estimate",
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
    "plots": "AccuracyDisplay CommonSpaceDisplay ConvergenceDisplay SensitivityDisplay TransferDisplay",
    "spaces": "common_space",
    "splits": "Task",
    "tables": "Table",
    "transfer": "TransferReport",
    "variants": "TargetOnly",
}

__getattr__, __dir__ = exports(
    __name__, {name: f"{__name__}.{module}" for module, names in _MODULES.items() for name in names.split()}
)
