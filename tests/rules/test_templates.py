import pytest

from statewarc.rules.templates import build_of, names_in

URL = "http://a.example/docs/page"


@pytest.mark.parametrize(
    "code",
    [
        "$('div.more').click(go)",
        'document.querySelectorAll("nav > #more, p")',
        "e.target.closest(`.more`)",
        "document.getElementById('more')",
        "if (e.target.classList.contains('more')) go()",
        "if (e.target.id==='more') go()",
        "find('a[rel=more]')",
        """find('[role="more"]')""",
    ],
)
def test_a_name_that_a_script_looks_for_is_found(code):
    assert b"more" in names_in(code.encode())


def test_a_scripts_other_words_are_no_names():
    assert names_in(b"function more(once) { alert('No more'); return once.data }") == set()


def test_pages_share_a_template_when_they_share_their_scripts():
    def template(markup: str) -> str:
        return build_of(URL, markup.encode()).template

    same = template("<p>One</p><script src='app.js?v=1'></script><script>page = 1</script>")
    assert same == template("<h1>Two</h1><script src=/docs/app.js?v=2></script><script>page = 22</script>")
    assert same != template("<script src=app.js></script><script>page = load()</script>")
    assert same != template("<script src=other.js></script><script>page = 1</script>")


def test_prose_is_not_taken_for_controls():
    assert build_of(URL, b"<p>Only once, on the x-axis of one=1</p>").kinds == set()
    assert build_of(URL, b"<p onclick=go() data-src=x><select>").kinds == {b"onclick", b"data-src", b"select"}
