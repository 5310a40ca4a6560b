"""Tables and PEtab in, one immutable problem out."""

from .load import load_problem

__all__ = ["load_problem"]
