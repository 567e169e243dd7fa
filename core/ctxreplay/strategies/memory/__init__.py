"""The parts of the strategies that remember: summariser, profile and search."""
