"""The methods that KHDA and JMEA are compared with, under the same interface.

`STN`, `SSAN` and `TNT` need PyTorch to fit.
"""

from typing import TYPE_CHECKING

from sshda.lazy import exports

if TYPE_CHECKING:
    from sshda.baselines.cdls import CDLS
    from sshda.baselines.cdspp import CDSPP
    from sshda.baselines.dacom import DACoM
    from sshda.baselines.dama import DAMA
    from sshda.baselines.deep.ssan import SSAN
    from sshda.baselines.deep.stn import STN
    from sshda.baselines.deep.tnt import TNT
    from sshda.baselines.gjda import GJDA
    from sshda.baselines.nn1 import NN1
    from sshda.baselines.sgw import SGW
    from sshda.baselines.svmt import SVMt

_DEEP = ("SSAN", "STN", "TNT")
__all__ = ["CDLS", "CDSPP", "DAMA", "GJDA", "NN1", "SGW", "SSAN", "STN", "TNT", "DACoM", "SVMt"]

__getattr__, __dir__ = exports(
    __name__,
    {name: f"sshda.baselines.{name.lower()}" for name in __all__}
    | {name: f"sshda.baselines.deep.{name.lower()}" for name in _DEEP},
)
