"""The experiment that would best tell a diagnosis's likeliest explanations apart."""

from .choice import next_experiment
from .experiment import Experiment

__all__ = ["Experiment", "next_experiment"]
