from ctxreplay.text.phrases import counted, duration, excerpt


def test_a_count_agrees_with_its_noun():
    assert [counted(n, "reply", "replies") for n in (0, 1)] == ["0 replies", "1 reply"]
    assert counted(1200, "block") == "1,200 blocks"


def test_an_excerpt_is_one_line_of_at_most_the_given_length():
    assert excerpt("\n  one\ttwo\nthree", 13) == "one two three"
    assert excerpt("one two three!", 13) == "one two thre…"


def test_a_duration_takes_the_largest_unit_that_says_it_well():
    seconds = (1, 60, 90, 3600, 5400, 172_800)
    words = ["1 second", "1 minute", "90 seconds", "1 hour", "90 minutes", "2 days"]
    assert list(map(duration, seconds)) == words
