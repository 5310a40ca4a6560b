"""The public `fit` and `compare`: a calibration, turned into a file, intervals, words and plots."""
