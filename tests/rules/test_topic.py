import pytest

from statewarc.rules.topic import Topic


@pytest.mark.parametrize(
    ("topic", "better", "worse"),
    [
        ("map", "Old MAPS of Wales", "Mapo tofu"),
        ("climate policy", "/climate_policy/2020", "/climate/2020"),
        ("election", "Elections, and how the election went", "One election"),
        ("图书馆", "国家图书馆开放时间", "图书目录"),
        ("书", "新书推荐", "新闻"),
        ("wifi 密码", "ＷｉＦｉ密码", "修改密码"),
    ],
)
def test_a_closer_text_scores_higher(topic, better, worse):
    assert 1 > Topic(topic).score(better) > Topic(topic).score(worse) >= 0


def test_a_topic_with_no_words_matches_nothing():
    assert Topic(" ?! ").score("anything ?!") == 0
