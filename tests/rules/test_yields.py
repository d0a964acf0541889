"""The rule for what is worth doing, and the classes of URLs."""

import pytest

from statewarc.model.yields import Sort
from statewarc.rules.url_classes import pattern_of
from statewarc.rules.yields import Patience, Work, Yields
from statewarc.text.novelty import HINT, NEW

WORK = Work(Sort.URL, "class")


def tries_until_retired(yields, work=WORK, gain=0, patience=Patience.MEDIUM):
    tries = 0
    while not yields.is_retired(work):
        yields.record(work, gain, patience)
        tries += 1
    return tries


def turns_that_are_tried(yields, count, work=WORK):
    return [turn for turn in range(1, count + 1) if yields.should_try(work) or not yields.note_left_out(work)]


@pytest.mark.parametrize(("gain", "tries"), [(0, 12), (HINT, 15), (3 * HINT, 30)])
def test_a_class_is_retired_when_its_allowance_is_used_and_hints_make_that_later(gain, tries):
    assert tries_until_retired(Yields("host"), gain=gain) == tries


def test_something_new_restores_the_whole_allowance():
    yields = Yields("host")
    for gain in [0] * 11 + [NEW]:
        yields.record(WORK, gain, Patience.MEDIUM)
    assert tries_until_retired(yields) == 12


def test_a_retired_class_is_sampled_ever_more_rarely():
    yields = Yields("host")
    tries_until_retired(yields)
    assert turns_that_are_tried(yields, 100) == [4, 16, 64]
    assert yields.classes["class"].left_out == 97


def test_a_sample_that_finds_something_revives_its_class_with_twice_the_allowance():
    yields = Yields("host")
    tries_until_retired(yields)
    turns_that_are_tried(yields, 4)
    assert yields.record(WORK, NEW, Patience.MEDIUM) == ["class"]
    assert tries_until_retired(yields) == 24


def test_a_find_that_was_carried_over_revives_nothing():
    yields = Yields("host")
    tries_until_retired(yields)
    turns_that_are_tried(yields, 4)
    assert yields.record(WORK, NEW, Patience.MEDIUM, cost=0) == []


def test_a_retired_family_stops_only_the_members_that_have_found_nothing():
    yields = Yields("host")
    good, idle, untried = (Work(Sort.URL, name, "family") for name in ("good", "idle", "untried"))
    yields.record(good, NEW, Patience.MEDIUM)
    yields.record(idle, 0, Patience.MEDIUM)
    tries_until_retired(yields, Work(Sort.URL, "other", "family"))
    unvouched = Work(Sort.URL, "untried", "family", gets_first_try=False)
    assert [yields.is_retired(work) for work in (good, idle, untried, unvouched)] == [False, True, False, True]


def test_one_control_is_retired_long_before_the_others_of_its_class():
    yields = Yields("host")
    assert tries_until_retired(yields, Work(Sort.ACTION, "button", variant="Menu")) == 3
    assert not yields.is_retired(Work(Sort.ACTION, "button", variant="More"))


def test_the_crawl_before_sets_the_order_and_retires_nothing():
    yields = Yields("host", earlier={"class": 0})
    assert yields.expected(WORK) < yields.expected(Work(Sort.URL, "unknown"))
    assert tries_until_retired(yields) == 12


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        ("/", "/"),
        ("/about", "/*"),
        ("/a-post/?replytocom=5", "/*/?replytocom"),
        ("/2026/05/a-post/", "/#/#/*/"),
        ("/shop/hats/17?sort=price&page=2", "/shop/*/#?page&sort"),
        ("/index.php?title=A&action=edit", "/index.php?action&title"),
        ("/wiki/Talk:Bridges", "/wiki/Talk:*"),
        ("/data/rows.json?f1=a&f2=b&bare", "/data/*.json?*&f#"),
    ],
)
def test_a_pattern_keeps_what_tells_one_kind_of_page_from_another(target, pattern):
    assert pattern_of("http://a.example" + target) == pattern


def test_a_class_that_the_last_crawl_gave_up_is_sampled_from_where_that_crawl_stopped():
    yields, work = Yields("host", given_up={"views": 60}), Work(Sort.TEMPLATE, "views")
    assert [yields.is_still_given_up(work) for _ in range(5)] == [True, True, True, False, True]
    assert not yields.is_still_given_up(Work(Sort.TEMPLATE, "articles"))


def test_after_many_fruitless_actions_only_the_classes_that_have_found_something_keep_their_tries():
    yields, fruitful, other = Yields("host"), Work(Sort.ACTION, "fruitful"), Work(Sort.ACTION, "other")
    yields.record(fruitful, NEW, Patience.HIGH)
    assert yields.patience_after_miss(other, Patience.HIGH) is Patience.HIGH
    for number in range(200):
        miss = Work(Sort.ACTION, f"kind {number}")
        yields.record(miss, 0, yields.patience_after_miss(miss, Patience.HIGH))
    for each in yields, Yields("host", yields.classes.values()):
        assert each.patience_after_miss(other, Patience.HIGH) is Patience.MEDIUM
        assert each.patience_after_miss(fruitful, Patience.HIGH) is Patience.HIGH
