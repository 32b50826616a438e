"""Plots, in the manner of scikit-learn's displays. matplotlib is imported only to draw."""
