"""Finding installed fonts for the characters that Matplotlib's own font lacks."""

import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager

_MAIN = "DejaVu Sans"  # comes with Matplotlib
_FAVOURITES = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei")
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH")


def families(text: str) -> list[str]:
    """The fonts to set this text in. The last is for readers of an SVG who have none of the others."""
    return [_MAIN, *sorted(filter(None, set(map(_family_with, set(text))) - {_MAIN})), "sans-serif"]


def undrawable(text: str) -> list[str]:
    """The characters that no installed font has."""
    return [character for character in dict.fromkeys(text) if _family_with(character) is None]


def font_to_install(character: str) -> str:
    if unicodedata.name(character, "").startswith(_EAST_ASIAN):
        return "Noto Sans CJK (on Debian or Ubuntu: apt install fonts-noto-cjk)"
    if unicodedata.category(character).startswith("S"):
        return "Symbola (on Debian or Ubuntu: apt install fonts-symbola)"
    return "the Noto Sans font for that script (on Debian or Ubuntu: apt install fonts-noto-core)"


@cache
def _family_with(character: str) -> str | None:
    if character == "\n" or unicodedata.category(character) == "Cf" or _has(_MAIN, character):
        return _MAIN
    return next((family for family in _installed() if _has(family, character)), None)


def _has(family: str, character: str) -> bool:
    return ord(character) in _characters(family)


@cache
def _characters(family: str) -> frozenset[int]:
    with suppress(ValueError, RuntimeError, OSError):  # a font that is damaged, or gone, has none
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        return frozenset(font_manager.get_font(path).get_charmap())
    return frozenset()


@cache
def _installed() -> list[str]:
    """Matplotlib lists the fonts once and for all, and so misses the one that we asked users to install."""
    manager = font_manager.fontManager
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(RuntimeError, OSError, ValueError):
            manager.addfont(path)
    upright = {font.name for font in manager.ttflist if font.style == "normal" and font.weight == 400}
    # Last Resort has a box for everything, and the TeX fonts put their own signs at others' code points.
    names = (name for name in upright if not name.replace(" ", "").startswith(("LastResort", "cm", "STIXN")))
    return sorted(names, key=lambda name: (name not in _FAVOURITES, "Sans" not in name, name))
