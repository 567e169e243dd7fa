"""Readers for saved requests and responses of the providers' APIs."""
