"""Many diagnoses from one table, each in a process whose crash costs only its own job."""

from .run import run_batch

__all__ = ["run_batch"]
