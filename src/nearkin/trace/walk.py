"""What a search carries as it goes: the nearest points so far, and a record of its steps."""

import math
from bisect import insort

from nearkin.trace.geometry import Point, distance
from nearkin.trace.record import Action, Neighbor, Node, Step


class Walk:
    def __init__(self, query: Point, k: int | None, radius: float | None) -> None:
        self.query, self.k = query, k
        self.limit = math.inf if radius is None else radius  # the radius of the circle around the query
        self.found: list[Neighbor] = []
        self.steps: list[Step] = []

    def visit(self, node: Node) -> None:
        """Measure the node's point, and keep it if it lies in the circle."""
        apart = distance(self.query, node.point)
        if apart <= self.limit:
            insort(self.found, Neighbor(apart, node.position))
        if self.k is not None and len(self.found) >= self.k:
            del self.found[self.k :]
            self.limit = self.found[-1].distance  # the circle shrinks
        self.note("visit", node, None, apart)

    def note(self, action: Action, node: Node, parent: Node | None, apart: float) -> None:
        self.steps.append(Step(action, node, parent, apart, self.limit, tuple(self.found)))
