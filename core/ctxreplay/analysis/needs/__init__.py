"""Needs: the earlier values that each turn depended on, and whether its prompt held them."""
