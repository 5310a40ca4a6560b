"""Trajectories and their response to a small push: the only code that drives roadrunner."""

from .courses import predict, simulate

__all__ = ["predict", "simulate"]
