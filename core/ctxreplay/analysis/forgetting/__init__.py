"""Why a fact was forgotten: the verdict on it, and the fixes that would have kept it."""
