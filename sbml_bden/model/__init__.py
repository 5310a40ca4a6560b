"""A kinetic model as plain immutable data, its formulas, and the edits that make one model from another."""
