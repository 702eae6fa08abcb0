"""ID3 on the contact lens table: the entropy, each column's gain, and the tree that the gains grow.

python examples/lenses.py [DATA]
"""

import sys

import nearkin
from nearkin.tree import entropy, information_gain

table = nearkin.read_table(sys.argv[1] if len(sys.argv) > 1 else "sample:lenses")
X, y = table[:, :-1], table[:, -1]

print(f"Entropy of {y.name}: {entropy(y):.6f} bits")
for column in X:
    print(f"Gain of {column.name}: {information_gain(column, y):.6f}")

print()
print(nearkin.ID3Classifier().fit(X, y).to_text())
