"""A tree as one rule for each leaf. Every row meets just one of them."""

from nearkin.text import visible
from nearkin.tree.nodes import Step, Tree


def rules(tree: Tree) -> list[str]:
    return [rule(tree, step) for step in tree.walk() if step.node.split is None]


def rule(tree: Tree, leaf: Step) -> str:
    premise = " and ".join(condition.words() for condition in leaf.conditions)
    conclusion = f"{visible(tree.target)} = {tree.verdict(leaf.node)} ({tree.evidence(leaf.node)})"
    if leaf.node.split:  # only such a row stays at the root
        premise = "every column is blank"
    return f"if {premise} then {conclusion}" if premise else f"always {conclusion}"
