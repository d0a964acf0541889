import pytest

from statewarc.rules.templates import Template, features_of

URL = "http://a.example/docs/page"


def sees_a_control(script, markup=b"<p class='more once data' id=more>"):
    template = Template()
    template.note_fruitless(features_of(URL, b"<p>Plain"))
    template.read_script(script.encode())
    return template.has_other_controls(features_of(URL, markup))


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
    assert sees_a_control(code)


def test_a_scripts_other_words_are_no_names():
    assert not sees_a_control("function more(once) { alert('No more'); return once.data }")


def test_a_headings_id_is_not_taken_for_a_class_that_a_script_looks_for():
    assert not sees_a_control("$('.filter').hide()", b"<h2 id=filter>")


def test_pages_share_a_template_when_they_share_their_scripts():
    def template(markup: str) -> str:
        return features_of(URL, markup.encode()).template

    same = template("<p>One</p><script src='app.js?v=1'></script><script>page = 1</script>")
    assert same == template("<h1>Two</h1><script src=/docs/app.js?v=2></script><script>page = 22</script>")
    assert same == template(
        """<script src=app.js></script><script>page = {"title": 'It\\'s here', "new": true}</script>"""
    )
    assert same != template("<script src=app.js></script><script>page = load()</script>")
    assert same != template("<script src=other.js></script><script>page = 1</script>")


def test_prose_is_not_taken_for_controls():
    assert features_of(URL, b"<p>Only once, on the x-axis of one=1</p>").kinds == set()
    assert features_of(URL, b"<p onclick=go() data-src=x><select>").kinds == {b"onclick", b"data-src", b"select"}
