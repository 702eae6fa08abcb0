"""Held-out scores for any table model, always beside a baseline."""

from nearkin.evaluation.held_out import BASELINE, Evaluation, evaluate
from nearkin.evaluation.scores import ClassScores, NumberScores
from nearkin.evaluation.splits import Split, folds, holdout

__all__ = ["BASELINE", "ClassScores", "Evaluation", "NumberScores", "Split", "evaluate", "folds", "holdout"]
