"""Which of a model's species stand for genes."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from ..data.names import Names
from ..errors import InputError
from ..model.model import Model
from ..sbml.meanings import species_terms

# Gene, ribonucleic acid, messenger RNA, microRNA and non-coding RNA
_SBO = re.compile(r"SBO:0000(243|250|278|316|334)$")
# Ribonucleic acid and messenger RNA, in ChEBI, KEGG and the Sequence Ontology
_ANNOTATION = re.compile(r"(CHEBI:3369[79]|C00046|SO:0000234)$")
_WORD = re.compile(r"m_?rna|mirna|transcripts?(?![a-z])|messenger|(?<![a-z])rna(?![a-z])", re.IGNORECASE)
_ABBREVIATION = re.compile(r"m[A-Z\d_]\w*|M[\d_]\w*|\w+_m")


def pick_genes(model: Model) -> dict[str, str]:
    """Each gene's id, with the reason for picking it. Weaker signs count only where stronger ones give no network."""
    terms = species_terms(model.sbml) if model.sbml else {}
    picked = {state: why for state in model.states if (why := _reason(model, state, terms.get(state, [])))}
    if len(picked) < 2:
        picked = {state: "id" for state in model.states if _ABBREVIATION.fullmatch(state)} | picked
    if len(picked) < 2:
        picked = dict.fromkeys(model.states, "fewer than two species look like genes, so all states")
    return _enough(picked)


def _reason(model: Model, state: str, terms: list[str]) -> str | None:
    if any(_SBO.search(unquote(term)) for term in terms):
        return "SBO term"
    if any(_ANNOTATION.search(unquote(term)) for term in terms):
        return "annotation"
    return "name" if _WORD.search(f"{state} {model.names.get(state, '')}") else None


def named_genes(model: Model, labels: Iterable[str]) -> dict[str, str]:
    """The user's own list, of ids or names."""
    names, picked, problems = Names(model), {}, []
    for label in [labels] if isinstance(labels, str) else labels:
        meaning = names.resolve(str(label))
        if meaning is None:
            problems.append(f"The gene {names.unknown(str(label))}.")
        elif meaning.id not in model.states:
            problems.append(f"{label} is constant or set by a rule, so it cannot be perturbed; name a state instead.")
        else:
            picked[meaning.id] = "your list"
    if problems:
        raise InputError("\n".join(problems))
    return _enough(picked)


def _enough(picked: dict[str, str]) -> dict[str, str]:
    if len(picked) < 2:
        raise InputError(f"A network needs at least two genes, and there is only {', '.join(picked) or 'none'}.")
    return picked
