"""Makes text, sizes and counts fit to print."""

import re

from statewarc.model.printable import one_line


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
