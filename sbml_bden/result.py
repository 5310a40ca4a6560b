"""The result of a diagnosis: its findings, and what a modeller does with them."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .findings import Findings
from .input_files import files_among
from .model.model import Model
from .report import words
from .report.folder import save_result
from .report.summary import summarise
from .sbml.write import to_antimony, write_sbml

if TYPE_CHECKING:
    from .design import Experiment


class Result(Findings):
    """Has every field of `Findings`. Print it for a summary."""

    findings: Findings
    _sources: list[Path] | None
    _versions: Mapping[str, str] | None

    def __init__(
        self, findings: Findings, sources: Iterable[Any] | None = None, versions: Mapping[str, str] | None = None
    ) -> None:
        """`sources` are the model and tables as the user gave them, so that `save` can spare those that are files.

        `versions` are those that made a result that was saved earlier.
        """
        vars(self).update(vars(findings), findings=findings, _versions=versions)
        self._sources = None if sources is None else files_among(sources)

    def __repr__(self) -> str:
        return words.describe(self)

    def _repr_html_(self) -> str:
        from .report.pages import render

        return render("notebook.html", result=self)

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
        try:
            import tellurium
        except ModuleNotFoundError:
            raise InputError("This needs tellurium: install sbml-bden with its `tellurium` extra.") from None

        return tellurium.loadSBMLModel(self.corrected_sbml(i))

    def next_experiment(self) -> "Experiment | None":
        """The measurement or perturbation that would best separate the likeliest explanations, if any would."""
        from .design import next_experiment

        return next_experiment(self.findings, seed=self.settings.get("seed") or 0)

    @cached_property
    def proposal(self) -> "Experiment | None":
        """The next experiment if the top explanation is in doubt, as it is saved and reported."""
        return self.next_experiment() if self.explanations[0].probability < words.SURE else None

    def files(self) -> dict[str, bytes]:
        """What `save` writes, by name."""
        from .report.bundle import installed_versions, result_files

        return result_files(self.findings, self.proposal, self._versions or installed_versions())

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write result.json, corrected.xml, report.html and the rest into `folder`. No input is ever replaced."""
        return save_result(folder, self.files(), self._sources, self.problem.checksums.values())

    def _model(self, i: int) -> Model:
        count = len(self.explanations)
        if not -count <= i < count:
            raise InputError(f"There is no explanation {i}: choose one from 0 to {count - 1}.")
        return self.explanations[i].model


def load_result(path: str | os.PathLike[str]) -> Result:
    """A saved result, in full, from its folder or its diagnosis.omex."""
    from .report.archive import read_archive

    findings, versions = read_archive(Path(path).expanduser())
    return Result(findings, versions=versions)
