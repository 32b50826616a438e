"""The kernel methods, and the machinery they share."""
