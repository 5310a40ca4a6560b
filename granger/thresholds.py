"""The 2-levels-thresholding of the Graphical Lasso Granger paper (section 5)."""

import numpy as np


def threshold(strengths: np.ndarray, share: float) -> np.ndarray:
    """Zero what lies below `share` of the way from the weakest non-zero strength to the strongest (equations 5 to 7).

    The paper keeps only what is strictly above, which would delete a gene's only regulator.
    """
    if not 0 <= share <= 1:
        raise ValueError(f"A threshold must lie between 0 and 1, not {share}.")
    strongest = strengths.max()
    weakest = strengths.min(initial=strongest, where=strengths > 0)
    return np.where(strengths >= min(weakest + share * (strongest - weakest), strongest), strengths, 0)


def two_levels(strengths: np.ndarray, gene_share: float, network_share: float) -> np.ndarray:
    """Threshold (regulators, targets) within each target, then over the network."""
    return threshold(np.apply_along_axis(threshold, 0, strengths, gene_share), network_share)
