"""KHDA and its parts."""
