"""The supplement's own methods, as references: its sequential sampler, DEN, and classification by correlation."""

from .assembly import diagnose_as_published

__all__ = ["diagnose_as_published"]
