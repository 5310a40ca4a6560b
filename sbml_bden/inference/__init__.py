"""The statistics of BDEN, on arrays alone: noise, priors, evidence and samplers."""
