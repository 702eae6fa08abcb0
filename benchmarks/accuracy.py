"""Held-out accuracy, log loss and intervals with default settings: `python -m benchmarks.accuracy`."""

import numpy as np
from scipy.stats import gmean
from sklearn.metrics import log_loss

import nearkin
from benchmarks.harness import print_header, print_row
from benchmarks.reference_tables import ABSENT, FOLDER, other_cases, reference_cases

MODELS = {
    "kNN": lambda case: nearkin.AutoKNNClassifier() if case.classifying else nearkin.AutoKNNRegressor(),
    "tree": lambda case: nearkin.TreeClassifier() if case.classifying else nearkin.TreeRegressor(),
    "forest here": lambda case: case.forest(),
}
REFERENCES = {
    "sklearn_knn_tuned": "tuned sklearn kNN",
    "random_forest": "forest",
    "hist_boosting": "boosting",
    "catboost": "CatBoost",
    "c50": "C5.0",
}


def measure(model, rows, truth):
    """Whatever a fitted model can show. The score is accuracy or R², in percent."""
    found = {"": 100 * model.score(rows, truth)}
    if hasattr(model, "get_n_leaves"):
        found["leaves"] = model.get_n_leaves()
    if hasattr(model, "predict_proba"):
        found["log loss"] = log_loss(truth, model.predict_proba(rows), labels=model.classes_)
    if hasattr(model, "predict_interval"):
        low, high = model.predict_interval(rows, coverage=0.9).T
        found["90% covers"] = 100 * np.mean((low <= truth) & (truth <= high))
        found["width / SD"] = np.mean(high - low) / truth.std()
    return found


def score(case):
    """Means over the folds, by the title of their column."""
    found = {}
    for name, make in MODELS.items():
        folds = [measure(make(case).fit(rows, target), *tested) for rows, target, *tested in case.splits()]
        found |= {
            f"{name} {figure}".strip(): np.mean([fold[figure] for fold in folds]) for figure in folds[0]
        }
    return found | {
        title: case.references[key] for key, title in REFERENCES.items() if key in case.references
    }


def report(cases):
    for classifying, title in ((True, "accuracy"), (False, "R²")):
        lines = []
        for case in (case for case in cases if case.classifying == classifying):
            lines.append(score(case))
            if len(lines) == 1:
                print_header(title, *lines[0])
            print_row(case.name, *(f"{lines[-1][figure]:.2f}" for figure in lines[0]))
        print_row("**mean**", *(f"{mean(figure, lines):.2f}" for figure in lines[0]))


def mean(figure, lines):
    """Geometric for leaves, so that one large tree does not decide it."""
    return (gmean if figure.endswith("leaves") else np.mean)([line[figure] for line in lines])


def main():
    if FOLDER.is_dir():
        report(list(reference_cases()))
    else:
        print(ABSENT)
    report(list(other_cases()))


if __name__ == "__main__":
    main()
