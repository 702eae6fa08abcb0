"""Column names: making them unique, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from nearkin.messages.errors import InputError
from nearkin.messages.wording import listed, quoted

_NAMELESS = "unnamed_1"
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)  # Polars takes such a name for several columns
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_TARGET = re.compile(
    r"(?:class)?label|target(?:class|variable)?|outcome|标签|目标(?:变量|值)?|ラベル|目的変数|zielvariable"
)
_OUTCOME = re.compile(
    r"^(?:y|class|klasse|classe|clase|species|diagnosis|response|result|surviv(?:ed|al)|churn(?:ed)?|attrition"
    r"|default|(?:is)?(?:fraud|spam)|rent|salary|类别|分类|结果)$|(?:price|preis|prix|precio|价格|房价|label|target)$"
)


def numbered_names(count: int) -> list[str]:
    return [f"column_{position}" for position in range(1, count + 1)]


def unique_names(cells: Sequence[str | None]) -> list[str]:
    """Empty names become `unnamed_3`, and the second `area` becomes `area_2`."""
    written = [tidy_name(cell or "") for cell in cells]
    taken = set(written)
    copies: dict[str, int] = {}
    names = []
    for position, cell in enumerate(written, start=1):
        name = stem = cell or f"unnamed_{position}"
        if not cell or cell in copies:
            while name in taken:
                copies[stem] = copies.get(stem, 1) + 1
                name = f"{stem}_{copies[stem]}"
        copies.setdefault(cell, 1)
        taken.add(name)
        names.append(name)
    return names


def polars_names(names: Sequence[str]) -> list[str]:
    """A data frame's own names, but for the few that Polars cannot hold. `match_names` still pairs those."""
    taken = set(names)

    def stand_in(name: str) -> str:
        name = f"{name}_" if name else _NAMELESS
        return stand_in(name) if name in taken else name

    return [name if name and not _PATTERN.fullmatch(name) else stand_in(name) for name in names]


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Pairs each wanted name with the one that fits: exactly, else without case, else without spacing."""
    pairs: dict[str, str] = {}
    for likeness in (str, folded, _squeezed):
        if len(pairs) == len(wanted):
            break
        taken = set(pairs.values())
        free: dict[str, list[str]] = {}
        for name in names:
            if name not in taken:
                free.setdefault(likeness(name), []).append(name)
        for name in wanted:
            if name not in pairs and len(fits := free.pop(likeness(name), [])) == 1:
                pairs[name] = fits[0]
    return {name: pairs[name] for name in wanted if name in pairs}


def find_column(wanted: str, names: Sequence[str], source: str) -> str:
    if names.count(wanted) == 1:  # each column of a wide table may be looked up in turn
        return wanted
    if pairs := match_names([wanted], names):
        return pairs[wanted]
    remedy = suggestion(wanted, names) or f"Its columns are {listed(names, 20)}."
    raise InputError(f"{source} has no column {quoted(wanted)}. {remedy}")


def suggestion(typed: str, known: Sequence[str]) -> str | None:
    """Offers the closest of the known words, whatever their case and width."""
    by_fold = {folded(word): word for word in known}
    close = difflib.get_close_matches(folded(typed), by_fold, n=1)
    return f"Did you mean {quoted(by_fold[close[0]])}?" if close else None


def likely_target(names: Sequence[str]) -> str | None:
    """The first of these columns, if it alone is named as a target is."""
    named = [name for name in names if _TARGET.fullmatch(_squeezed(name))]
    return named[0] if named and named == list(names[:1]) else None


def target_like(names: Sequence[str]) -> list[str]:
    """The names that targets often have."""
    return [name for name in names if _TARGET.fullmatch(plain := _squeezed(name)) or _OUTCOME.search(plain)]


def bitmap_shape(names: Sequence[str]) -> tuple[int, int] | None:
    """The height and width, if the columns are all the pixels of a bitmap, as nearkin names them."""
    if not names or not (last := re.fullmatch(r"pixel_(\d+)_(\d+)", names[-1])):
        return None
    height, width = int(last[1]) + 1, int(last[2]) + 1
    whole = height * width == len(names) and list(names) == [
        f"pixel_{r}_{c}" for r in range(height) for c in range(width)
    ]
    return (height, width) if whole else None


def refuse_undecoded(texts: Sequence[str], source: str) -> None:
    """Refuses a lone surrogate, which stands for a byte that was not decoded. Polars cannot hold one."""
    if _SURROGATE.search("".join(texts)):
        text = next(filter(_SURROGATE.search, texts))
        raise InputError(f"{quoted(text)}, in {source}, is not valid text. Decode it in its true encoding.")


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _squeezed(name: str) -> str:
    """`Tear Rate` is `tearRate` and `tear_rate`, but `x1_1` is not `x11`."""
    return re.sub(r"(?<!\d)[ _.-]|[ _.-](?!\d)", "", folded(name or _NAMELESS).strip("'")) or name


def tidy_name(cell: str) -> str:
    """On one line, without the guard of `write_table`, and not in a form that Polars takes for a pattern."""
    name = re.sub(r"^'(?=[=+\-@])", "", " ".join(unicodedata.normalize("NFC", cell).split()))
    return f"{name}_" if _PATTERN.fullmatch(name) else name
