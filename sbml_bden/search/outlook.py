"""Where more effort could still change the answer."""

import numpy as np

from ..fitting.adequacy import judge
from .archive import MARGIN, Archive, Fitted

CLEAN = 0.02  # the doubt in a fit below which nothing more is looked for
WIDENED = 1.25  # the factor on stated sds from which a fit may have missed something
CHEAPEST_EDIT, CONTRIVED = 5.0, 2.0  # in log probability


class Outlook:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._judged: dict[Fitted, bool] = {}

    @property
    def fits_well(self) -> bool:
        """Whether the leader accounts for all the data, by named faults."""
        best, objective = self._archive.best, self._archive.objective
        if best not in self._judged:
            noise, prediction = best.fit.noise, best.fit.trajectory.prediction
            is_plain = not (
                best.hypothesis.is_free
                or noise.outliers.any()
                or (objective.noise.is_stated and noise.factor > WIDENED)
            )
            self._judged[best] = is_plain and judge(objective, prediction, noise.outliers, lenient=False).doubt < CLEAN
        return self._judged[best]

    @property
    def is_clean(self) -> bool:
        """Whether it does so by one fault or none. Several may stand in for something simpler."""
        return len(self._archive.best.hypothesis.faults) < 2 and self.fits_well

    def loose_null(self, with_edit: bool) -> Fitted | None:
        """The best fit of the given structure with loose kinetic constants, if it could come to matter by itself or
        `with_edit`: that is, if it came to fit as well as anything can."""
        best, nulls = self._archive.best, (each for each in self._archive.ranked if not each.hypothesis.edits)
        null = next((each for each in nulls if each.hypothesis.precision.are_constants_loose), None)
        if null is None or best.hypothesis.precision.are_constants_loose or not self.is_clean:
            return null
        count, spare = null.fit.posterior.determined, null.fit.posterior.determined - best.fit.posterior.determined
        occam = null.fit.posterior.occam + count * (np.log(best.fit.noise.factor) - 0.5)
        ceiling = null.log_prior + occam + best.log_likelihood + max(spare, 0.0) / 2 - CHEAPEST_EDIT * with_edit
        return null if ceiling > best.score - MARGIN / 2 else None

    @property
    def patience(self) -> int:
        """How many rounds of other starts must find nothing better."""
        if not self.is_clean:
            return 1 if self.fits_well and not self._archive.best.hypothesis.precision.is_loose else 3
        leader, priors = self._archive.best.hypothesis, self._archive.priors
        if leader.precision.is_loose:  # a contrived leader is the usual sign of a miss
            return 4 if priors.log_prior(leader) < priors.of_ordinary_fault - CONTRIVED else 2
        return int(bool(self._archive.best.hypothesis.edits and self.loose_null(with_edit=False)))
