"""What can become of a box. Plain integers, since the compiled matcher stores them in arrays."""

UNMATCHED, MATCHED, SPLIT, MERGED, WRONG_CLASS, DUPLICATE, IGNORED = range(7)

TRUTH_VERDICTS = ("missed", "matched", "split", "merged", "wrong_class", "", "ignored")
PREDICTION_VERDICTS = ("stray", "matched", "split", "merged", "wrong_class", "duplicate", "ignored")

# The role of a true box. A crowd excuses strays of its class inside it; an ignore region excuses any.
SCORED, CROWD, IGNORE_REGION = range(3)
