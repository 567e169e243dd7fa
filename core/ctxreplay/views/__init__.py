"""View models: the figures and headline of each screen, which commands and reports share."""
