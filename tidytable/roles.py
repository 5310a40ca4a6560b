"""What a column's name says of it."""

import re
from enum import Enum, auto

from .units import split_unit


class Role(Enum):
    NOTE = auto()
    RECORD = auto()  # who measured, when, and how often
    COUNTER = auto()  # of the rows
    SAMPLE = auto()
    REPLICATE = auto()
    UNIT = auto()
    REST = auto()  # pre-equilibration
    CENSORING = auto()
    EXCLUSION = auto()
    INCLUSION = auto()
    NOISE = auto()
    CORRECTION = auto()
    GROUP = auto()
    TIME = auto()


# A harmless role needs the whole name, so that `cell count` is no sample.
_WHOLE = {
    Role.NOTE: "(lab)?notes?|comments?|remarks?|descriptions?|annotations?|info|source|references?|citation|file|"
    "image|path|(condition|observable|parameter)name",
    Role.RECORD: "date|timestamp|operator|experimenter|author|user|initials|instrument|year|pmid|doi|n|nrep(licate)?s?",
    Role.COUNTER: r"|#|no|nr|row|index|unnamed\d+|level\d",
    Role.SAMPLE: "sample|id|name|label|well|tube|vial|lane|barcode|cell|dataset",
    Role.REPLICATE: "(bio(logical)?|tech(nical)?)?(rep|replicate|repeat)|run|trial",
}
# These need only be a word of the name. Of several roles, the first counts.
_WORDS = {
    Role.NOTE: "notes?|comments?|remarks?",
    Role.UNIT: "units?|timeunits?|uom",
    Role.REST: "preeq[a-z]*|equilibrat[a-z]+|pre(treat|incub|stim|cond)[a-z]*|steadystate",
    Role.CENSORING: "cens(or[a-z]*)?|bl?loq|blq|bql|bdl|[lu]?lo[dq]|limit|below|above|qualifier|saturated",
    Role.EXCLUSION: "exclu[a-z]+|outliers?|flag(s|ged)?|omit(ted)?|ignored?|discard(ed)?|mask(ed)?|invalid|mdv|evid",
    Role.INCLUSION: "included?|valid|used?|keep|qc|detected",
    Role.NOISE: "sd|std|stdev|sem|cv|rsd|sigma|(std)?err(ors?)?|variance|noise|uncertainty|weights?|ci|lower|upper|"
    "distribution",
    Role.CORRECTION: "transform(ation|ed)?|log|scal(e|ing)|dilution|factor|multiplier|offset|background|"
    "normali[sz][a-z]+|observableparameters",
    Role.GROUP: "conditions?|experiment|treat(ment|ed)|perturbation|group|strain|genotype|mutant|mutation|"
    "knock(out|down)|cellline|celltype|tissue|organism|sex|diet|medium|dose|dosage|amt|drug|inhibitor|ligand|"
    "stimul(us|ation)|temperature|subject|patient|donor|animal|mouse|individual|clone|cohort|batch|gel|blot|plate|"
    "cluster|lineage",
    Role.TIME: "time|timepoint|pseudotime|dpt|hours?|minutes?|seconds?|days?|weeks?|age|hpf|hpi|dpi|zt",
}
_ANY_WHOLE, _ANY_WORD = (
    re.compile("|".join(f"(?P<{role.name}>{pattern})" for role, pattern in each.items())) for each in (_WHOLE, _WORDS)
)
_GROUP = re.compile(
    r"(?<![a-z])(wt|wild.?type|k[od]|knock.?(out|down)|mut(ant)?|control|ctrl|mock|vehicle|dmso|(un)?treated|"
    r"(un)?stimulated|drug|strain|dose|sirna|[fpnuµμm](m|g/ml))(?![a-z])|Δ",
    re.I,
)


def names_a_group(label: str) -> bool:
    """Whether a short title or a cell is like `wild type`, `control` or `10 nM`."""
    return len(label.split()) <= 3 and bool(_GROUP.search(label))


def group_words(label: str) -> str:
    """Those in it that are like `wild type` or `control`."""
    return " ".join(each[0].lower() for each in _GROUP.finditer(label))


def words_of(column: str) -> list[str]:
    """`preequilibrationConditionId` and `Dose_uM (final)` in lower case, word by word, without a unit in brackets."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(column)[0])
    return re.findall(r"[^\W\d_]+|\d+|#", parted.casefold())


def role_of(column: str, *, whole: bool = False) -> Role | None:
    """With `whole`, one telling word among others is not enough."""
    words = words_of(column)
    if column and not words:
        return Role.NOISE if column in ("±", "+/-") else None
    name = "".join(words)
    names = {name, re.sub(r"(?<=..)(id|name|no|nr|number)$", "", name)}
    parts = names if whole else {*names, *words, *map("".join, zip(words, words[1:], strict=False))}
    for pattern, candidates in ((_ANY_WHOLE, names), (_ANY_WORD, parts)):
        found = {match.lastgroup for each in candidates if (match := pattern.fullmatch(each))}
        if found:
            return next(role for role in Role if role.name in found)
    return None
