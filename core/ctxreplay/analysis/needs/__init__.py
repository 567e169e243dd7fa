"""Needs: what each turn depended on from earlier, and whether its prompt held it."""
