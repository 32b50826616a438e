"""AutoHDA and its parts."""
