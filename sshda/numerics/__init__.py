"""What the families share: kernels, neighbours, sampling and blocks of rows."""
