"""Candidate edits: screening them against the response kernel, refitting the best, and ranking them."""
