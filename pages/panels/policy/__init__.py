"""Editing, sharing out, weighing and saving the simulated policy."""
