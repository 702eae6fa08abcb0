"""Handwritten digits: a bitmap is a row of pixels, and its three nearest bitmaps vote.

python examples/digits.py [TRAINING_FOLDER TEST_FOLDER]
"""

import sys

import nearkin

if len(sys.argv) > 1:
    train, test = map(nearkin.read_table, sys.argv[1:])
else:
    digits = nearkin.read_table("sample:digits")
    train, test = digits[:1200], digits[1200:]

label = train.columns[-1]
model = nearkin.AutoKNNClassifier(3, scale="none").fit(train.drop(label), train[label])
mistakes = test.filter(model.predict(test.drop(label)) != test[label].to_numpy())
print(f"{mistakes.height} of {test.height} wrong")

for mistake in mistakes.head(5).iter_slices(1):
    true, (explanation,) = mistake[label].item(), model.explain(mistake.drop(label))
    voters = ", ".join(str(neighbor.target) for neighbor in explanation.neighbors)
    print(f"{true} was read as {explanation.prediction}: its nearest bitmaps show {voters}")
