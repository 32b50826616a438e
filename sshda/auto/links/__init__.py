"""The ways in which a source can be tied to the target, a file for each, and the tests that they must pass."""
