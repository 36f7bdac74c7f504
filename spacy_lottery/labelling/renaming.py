"""New names for labels, as a user writes them."""

from spacy_lottery.errors import LotteryError


def parse_renamings(text: str, usage: str, *, keep_bare: bool = False) -> dict[str, str]:
    """Read OLD=NEW,OLD=NEW, or fail with `usage`. With `keep_bare`, NAME stands for NAME=NAME."""
    names = {}
    for item in filter(str.strip, text.split(",")):
        old, equals, new = (part.strip() for part in item.partition("="))
        names[old] = old if keep_bare and not equals else new
        if not old or not names[old]:
            raise LotteryError(usage)
    return names
