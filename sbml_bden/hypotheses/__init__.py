"""What may be wrong, as frozen data: the edits, how far off the constants are, and the prior of each."""
