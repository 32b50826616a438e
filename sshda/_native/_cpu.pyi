def level() -> int:
    """0 for the baseline, 1 for AVX2, 2 for AVX-512."""
