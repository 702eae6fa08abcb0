"""What a traced search leaves behind: its tree, its steps and its answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nearkin.trace.geometry import Ball, Point

Action = Literal["visit", "descend", "backtrack", "prune"]


class Row(NamedTuple):
    position: int  # from 0
    point: Point


class Neighbor(NamedTuple):
    """These sort as neighbours do: by distance, then by position."""

    distance: float
    position: int


@dataclass(frozen=True, eq=False)
class Node:
    position: int
    point: Point
    size: int  # how many points it and its branches hold
    left: Node | None = field(repr=False)
    right: Node | None = field(repr=False)
    axis: int = 0  # in a KD-tree: the column that it splits on
    ball: Ball | None = None  # in a ball tree: around it and its branches, if it has any

    @property
    def children(self) -> list[Node]:
        return [child for child in (self.left, self.right) if child]

    def descendants(self) -> Iterator[tuple[Node, int]]:
        """Itself and all below it, each with its depth, parents first."""
        waiting = [(self, 0)]
        while waiting:
            node, depth = waiting.pop()
            yield node, depth
            waiting += [(child, depth + 1) for child in reversed(node.children)]


@dataclass(frozen=True)
class Step:
    action: Action
    node: Node  # the one visited, or the branch that is entered or pruned
    parent: Node | None  # of that branch
    distance: float  # from the query to the point; for a branch, the least that any of its points can have
    limit: float  # after the step, nothing farther than this can be a neighbour
    found: tuple[Neighbor, ...]  # after the step


@dataclass(frozen=True, repr=False)
class Trace:
    """Print one to read it."""

    index: str
    split: str | None
    names: tuple[str, ...]
    query: Point
    k: int | None
    radius: float | None
    root: Node
    steps: tuple[Step, ...]

    @property
    def neighbors(self) -> tuple[Neighbor, ...]:
        return self.steps[-1].found

    @property
    def visited(self) -> list[Point]:
        return [step.node.point for step in self.steps if step.action == "visit"]

    @property
    def centres_measured(self) -> int:
        """A ball tree also works out the distance to the centre of each ball that it enters or prunes."""
        return sum(step.action != "visit" and step.node.ball is not None for step in self.steps)

    @property
    def saved(self) -> int:
        """How many fewer distances were worked out than in a scan. It can be negative."""
        return self.root.size - len(self.visited) - self.centres_measured

    def __repr__(self) -> str:
        from nearkin.trace.telling import tell

        return "\n".join(tell(self))
