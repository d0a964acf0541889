"""Groups pages by their scripts and controls, so that the browser need not open all that are built alike."""

import re
from hashlib import blake2b

from selectolax.lexbor import LexborHTMLParser

from statewarc.model.frozen import frozen
from statewarc.model.urls import normalise

_SELECTOR = re.compile(rb"""["'`](?=([\w\s>+~,:*.#\[\]=^$-]{2,200}))""")
_NAME_IN_SELECTOR = re.compile(rb"([.#]|=(?=[\w-]+\]))([A-Za-z_][\w-]*)")
_NAME_LOOKED_FOR = re.compile(rb"""(?:(?:By\w+|hasClass|contains|\$)\(|(?:id|Name) ?===? ?|\[\w+=)\\?["'`]([\w-]+)""")
_STRING = re.compile(r"""["](?>[^"\\\n]++|\\.)*+"?|'(?>[^'\\\n]++|\\.)*+'?""")
_IDENTIFIER = re.compile(r"(?<![\w$])[A-Za-z_$]+")
_CLASS_OR_ID = re.compile(rb"""\s(class|id|name|rel|role)=(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.I)
_TELLING_ATTRIBUTE = re.compile(
    rb"\s((?:data|hx|x|ng|v)-[\w:-]+(?=[=>\s])|(?:on[a-z]+|aria-controls)(?==))(?=[^<>]{0,999}>)", re.I
)
_TELLING_TAG = re.compile(
    rb"<(button|input|select|textarea|form|details|dialog|i?frame|canvas|video|\w+-[\w-]+)\b", re.I
)
_TELLING_LINK = re.compile(rb"""href=["']?(javascript:|#[/!"'])""", re.I)
_POSTING = "form[method=post i] :is(button, [type=submit i]), [formmethod=post i]"
_MARKS = {b"class": b".", b"id": b"#"}
"""As in a selector. A name in any other attribute gets `=`."""
_ANY_MARK = (*_MARKS.values(), b"=")
_DIGITS = re.compile(r"\d+")


@frozen
class PageFeatures:
    """What a page is built from, as far as that decides what its scripts can do."""

    template: str
    """A short name that pages with the same scripts share, whatever data their inline scripts hold."""
    kinds: frozenset[bytes]
    """The kinds of control in the markup."""
    names: frozenset[bytes]
    """Its classes and ids, each after its mark. One counts as a kind of control only if a script mentions it."""
    inline_script: bytes


def features_of(url: str, html: bytes) -> PageFeatures:
    sources, inline = [], []
    tree = LexborHTMLParser(html)
    for script in tree.tags("script"):
        attributes = script.attributes
        if source := attributes.get("src"):
            sources.append((normalise(source, url) or "").partition("?")[0])
        elif "json" not in (attributes.get("type") or ""):
            inline.append(script.text())
    code = "\n".join(inline)
    identifiers = set(_IDENTIFIER.findall(_STRING.sub("", code))) - {"true", "false", "null"}
    recipe = "\n".join([*sources, *sorted(identifiers)])
    kinds = {*_TELLING_TAG.findall(html), *_TELLING_ATTRIBUTE.findall(html), *_TELLING_LINK.findall(html)}
    # With no script behind it, only its words tell a button that turns the page from one that deletes.
    labels = (
        button.attrs.get("value") or "" if button.tag == "input" else button.text() for button in tree.css(_POSTING)
    )
    kinds |= {b"post " + _DIGITS.sub("", label).strip().encode(errors="replace") for label in labels}
    names = {
        _MARKS.get(attribute.lower(), b"=") + name
        for attribute, *values in set(_CLASS_OR_ID.findall(html))
        for name in b"".join(values).split()
    }
    template = blake2b(recipe.encode(errors="replace"), digest_size=4).hexdigest()
    return PageFeatures(f"template {template}", frozenset(kinds), frozenset(names), code.encode(errors="replace"))


class Template:
    """Knows which kinds of control have shown nothing on the pages that share one set of scripts."""

    def __init__(self) -> None:
        self.scripts: set[str] = set()
        """The digests of those that have been read."""
        self._mentioned: set[bytes] = set()
        self._fruitless: set[bytes] | None = None

    @property
    def has_fruitless_page(self) -> bool:
        return self._fruitless is not None

    def read_script(self, script: bytes) -> None:
        """Note the classes and ids that it seems to look for. Minified code gives a few that are none."""
        found = [pair for selector in _SELECTOR.findall(script) for pair in _NAME_IN_SELECTOR.findall(selector)]
        found += [(b"=", name) for name in _NAME_LOOKED_FOR.findall(script)]  # These may be in any attribute.
        self._mentioned.update(each + name for mark, name in found for each in (_ANY_MARK if mark == b"=" else [mark]))

    def note_fruitless(self, page: PageFeatures) -> None:
        """The browser found nothing new on that page."""
        self._fruitless = (self._fruitless or set()) | page.kinds | page.names

    def has_other_controls(self, page: PageFeatures) -> bool:
        """Whether the page has a kind of control that no fruitless page had."""
        return self._fruitless is None or not page.kinds | (page.names & self._mentioned) <= self._fruitless
