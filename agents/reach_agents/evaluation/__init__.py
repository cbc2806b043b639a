"""Scoring a model-driven agent on a user's cases, while changing nothing real."""

from reach_agents.evaluation.cases import Suite
from reach_agents.evaluation.runner import VARIANTS, Evaluation
from reach_agents.evaluation.scores import CaseResult, Summary, summarize

__all__ = ["VARIANTS", "CaseResult", "Evaluation", "Suite", "Summary", "summarize"]
