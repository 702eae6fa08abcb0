"""A KD-tree search, step by step: down to a leaf, back up, and past the branches that cannot be nearer.

python examples/kd_tree.py [DATA X Y ...]
"""

import sys
from pathlib import Path

import nearkin
from nearkin.neighbors import KDTree
from nearkin.trace import trace_search

source, *query = sys.argv[1:] or [str(Path(__file__).with_name("points.csv")), "5", "5.5"]
points, place = nearkin.read_table(source).to_numpy(), [float(number) for number in query]
print(trace_search(points, place))

distances, positions = KDTree(points).query([place], k=1)
print(f"\nThe engine agrees: position {positions[0, 0]}, at a distance of {distances[0, 0]:g}.")
