"""Why columns are scaled: unscaled, the one with the largest numbers decides who is near.

python examples/scaling.py [DATA]

The last column is the class. The first tenth of the rows is tested, as in the classic dating example.
"""

import sys

import polars.selectors as cs

import nearkin

if len(sys.argv) > 1:
    table = nearkin.read_table(sys.argv[1])
else:  # grams swamp millimetres, as air miles swamp litres of ice cream
    penguins = nearkin.read_table("sample:penguins").select(cs.ends_with("_mm", "_g"), "species")
    table = penguins.drop_nulls().sample(fraction=1, shuffle=True, seed=0)

target, tested = table.columns[-1], table.height // 10
test, train = table[:tested], table[tested:]
for scale in ("none", "minmax"):
    model = nearkin.AutoKNNClassifier(3, scale=scale).fit(train.drop(target), train[target])
    errors = (model.predict(test.drop(target)) != test[target].to_numpy()).sum()
    share, column = max(zip(model.feature_importances_, model.feature_names_in_, strict=True))
    print(f"scale={scale}: {errors} of {tested} wrong; {column} makes up {share:.0%} of the distance")
