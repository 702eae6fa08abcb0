"""Figures. Each function draws on the Matplotlib axes that it is given, or on new ones, and returns them."""

from nearkin.draw.saving import save_figure, to_svg

__all__ = ["save_figure", "to_svg"]
