"""Choosing k and a scale by cross-validation. The models are scikit-learn estimators, so its tools apply.

python examples/wine.py [DATA]
"""

import sys

from sklearn.model_selection import StratifiedKFold, cross_val_score

import nearkin

table = nearkin.read_table(sys.argv[1] if len(sys.argv) > 1 else "sample:wine")
X, y = table[:, :-1], table[:, -1].to_numpy()
folds = StratifiedKFold(5, shuffle=True, random_state=0)

print(" k  unscaled  z-scored")
for k in (1, 3, 7, 15):
    models = (nearkin.AutoKNNClassifier(k, scale=scale) for scale in ("none", "zscore"))
    unscaled, scaled = (cross_val_score(model, X, y, cv=folds).mean() for model in models)
    print(f"{k:2}  {unscaled:8.1%}  {scaled:8.1%}")

chosen = cross_val_score(nearkin.AutoKNNClassifier(), X, y, cv=folds).mean()
print(f"With k and the distance learned inside each fold: {chosen:.1%}")
