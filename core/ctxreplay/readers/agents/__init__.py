"""Readers for the logs that coding agents write."""
