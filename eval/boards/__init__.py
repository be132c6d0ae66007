"""Stored results as leaderboards: the runs that share their conditions, ranked and paired together."""
