"""The forms in which every fitted model predicts and is saved. They need NumPy and the core, and never torch."""
