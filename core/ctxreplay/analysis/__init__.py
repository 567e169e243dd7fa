"""Analysis of a finished replay, with hindsight: needs, cost, forgetting and findings."""
