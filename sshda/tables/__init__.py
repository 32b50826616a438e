"""From tables as people keep them, with text, dates and gaps, to the finite features that the methods work on."""
