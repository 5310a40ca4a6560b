"""From fitted hypotheses to findings: weights, the export, bands, and the last check of every answer."""
