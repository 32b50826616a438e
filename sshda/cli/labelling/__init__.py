"""The commands that label rows."""
