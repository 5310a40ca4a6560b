"""The one fitter: parameters, a local fit, and fits from far away. It knows nothing of edits."""
