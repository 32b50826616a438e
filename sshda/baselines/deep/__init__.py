"""STN, SSAN and TNT, which need PyTorch to fit. Each has its estimator in one file and its network in another."""
