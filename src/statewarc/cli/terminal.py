"""Makes text fit to print. A site's words must neither steer the terminal nor forge a line."""

import re

# C0 and C1 controls, the Unicode line breaks, the overrides of writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def many_lines(text: str) -> str:
    return "\n".join("\t".join(map(one_line, line.split("\t"))) for line in re.split(r"\r?\n", text))


def size(count: float) -> str:
    """Bytes as people say them: 999 B, 1.2 kB, 3.4 GB."""
    if count < 1000:
        return f"{count:.0f} B"
    for prefix in "kMG":
        count /= 1000
        if count < 999.95:
            return f"{count:.1f} {prefix}B"
    return f"{count / 1000:.1f} TB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
