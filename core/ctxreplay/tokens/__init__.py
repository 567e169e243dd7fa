"""Counting tokens, fitting the counts to the bill, and models' windows and prices."""
