"""Fitting the constants from far away."""
