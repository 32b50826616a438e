"""The commands that study methods and sources."""
