"""The pieces from which the projecting baselines are built."""
