"""The result of a diagnosis: its findings, and what a modeller does with them."""

from typing import Any

from .errors import InputError
from .findings import Findings
from .model.model import Model
from .report import words
from .report.summary import summarise
from .sbml.write import to_antimony, write_sbml


class Result(Findings):
    """Has every field of `Findings`. Print it for a summary."""

    def __init__(self, findings: Findings) -> None:
        vars(self).update(vars(findings), findings=findings)

    def __repr__(self) -> str:
        return words.describe(self)

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json: strict JSON values, with None for a number that is not finite."""
        return summarise(self)

    def corrected_sbml(self, i: int = 0) -> str:
        """The user's file with the edits and constants of explanation `i`; 0 is the most probable."""
        return write_sbml(self._model(i))

    def corrected_antimony(self, i: int = 0) -> str:
        return to_antimony(self._model(i))

    def corrected_tellurium(self, i: int = 0) -> Any:
        """The corrected model, loaded in tellurium (the `tellurium` extra)."""
        import tellurium

        return tellurium.loadSBMLModel(self.corrected_sbml(i))

    def _model(self, i: int) -> Model:
        count = len(self.explanations)
        if not -count <= i < count:
            raise InputError(f"There is no explanation {i}: choose one from 0 to {count - 1}.")
        return self.explanations[i].model
