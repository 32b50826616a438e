"""Comparing methods, testing whether a source helps, and measuring and drawing what a fit did."""
