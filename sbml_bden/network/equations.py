"""A fitted circuit as a `Model`, in the units of the measurements."""

import re
import unicodedata

import numpy as np

from granger import Network
from granger.network import arrow

from ..model.formula import Formula, divide, plus, power, times
from ..model.model import Model, Reaction, Species
from .circuit import DECAY, FOLD, LEVEL, PROTEIN, START, TURNOVER, Circuit
from .courses import Courses

_RESERVED = ("time", "pi", "true", "false", "inf", "infinity", "nan", "exponentiale", "avogadro", "gene_network")


class _Ids:
    """SBML ids that stay as near to the wishes as they can."""

    def __init__(self) -> None:
        self.taken: set[str] = set()

    def __call__(self, wish: str) -> str:
        plain = re.sub(r"\W", "_", unicodedata.normalize("NFKD", wish), flags=re.ASCII)
        name = plain if plain[:1].isalpha() and plain.lower() not in _RESERVED else f"gene_{plain}"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name


def as_model(circuit: Circuit, courses: Courses, network: Network) -> Model:
    """It starts as the first experiment with the fewest driven genes does."""
    new, constants, peaks = _Ids(), np.exp(circuit.genes), courses.peaks
    labels = list(map(str, network.genes))
    ids = {label: new(label) for label in sorted(labels, key=lambda label: not label.isidentifier())}
    genes, cell = [ids[label] for label in labels], new("cell")
    starts = courses.starts[courses.driven.sum(axis=1).argmin()] * constants[:, [START, PROTEIN]].T * peaks
    initial: dict[str, Formula] = {cell: 1.0}
    reactions: dict[str, Reaction] = {}

    def valued(wish: str, value: float) -> str:
        initial[name := new(wish)] = float(f"{value:.6g}")
        return name

    proteins: dict[int, str] = {}
    for place in np.unique(circuit.sources).tolist():
        gene = genes[place]
        protein = proteins[place] = valued(f"{gene}_protein", starts[1, place])
        initial[protein] = initial[protein] if courses.one_start else gene
        turnover = valued(f"turnover_{gene}", constants[place, TURNOVER] / courses.step)
        reactions[new(f"translation_{gene}")] = Reaction({}, {protein: 1.0}, times(cell, turnover, gene))
        reactions[new(f"proteolysis_{gene}")] = Reaction({protein: 1.0}, {}, times(cell, turnover, protein))
    for place, gene in enumerate(genes):
        initial[gene], rate = float(f"{starts[0, place]:.6g}"), constants[place, DECAY] / courses.step
        factors: list[Formula] = [valued(f"synthesis_{gene}", rate * constants[place, LEVEL] * peaks[place])]
        for edge in np.flatnonzero(circuit.targets == place):
            source, (fold, threshold, hill) = circuit.sources[edge], np.exp(circuit.links[edge])
            pair = f"{genes[source]}_{gene}"
            ratio = divide(proteins[source], valued(f"K_{pair}", threshold * peaks[source]))
            bound = power(ratio, valued(f"n_{pair}", hill))
            factors.append(divide(plus(1.0, times(valued(f"fold_{pair}", fold), bound)), plus(1.0, bound)))
        reactions[new(f"transcription_{gene}")] = Reaction({}, {gene: 1.0}, times(cell, *factors))
        reactions[new(f"degradation_{gene}")] = Reaction(
            {gene: 1.0}, {}, times(cell, valued(f"decay_{gene}", rate), gene)
        )
    species = dict.fromkeys([*genes, *proteins.values()], Species(cell))
    names = {gene: label for label, gene in ids.items() if gene != label}
    return Model(species, (cell,), initial, reactions, names=names, id="gene_network", changes=_notes(circuit, network))


def _notes(circuit: Circuit, network: Network) -> tuple[str, ...]:
    listed, notes = network.edges.set_index(["source", "target"])["sign"], []
    for source, target, fold in zip(circuit.sources, circuit.targets, circuit.links[:, FOLD], strict=True):
        pair = network.genes[source], network.genes[target]
        if pair not in listed.index:
            standing = "a guess that the fit needed, and no edge of the network"
        else:
            standing = "an edge of the network" + ", there with the other sign" * bool(listed[pair] * fold < 0)
        notes.append(f"{arrow(pair[0], fold, pair[1])}: {standing}")
    return tuple(notes)
