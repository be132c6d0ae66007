"""The QA track: from parses to answers, verdicts and a leaderboard."""
