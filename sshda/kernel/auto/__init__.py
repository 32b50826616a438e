"""The stages of `AutoHDA`, one to a module. docs/autohda.md explains how they fit together."""
