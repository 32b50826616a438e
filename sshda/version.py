"""The version that is installed."""

from importlib.metadata import distributions

__version__: str = next((each.version for each in distributions(name="sshda")), "(not installed)")
