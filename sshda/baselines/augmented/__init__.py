"""HFA and SHFA, which learn on augmented features."""
