from vote2cap_detr.errors import some_of


def test_a_long_list_is_cut_and_counted():
    assert some_of("abc", most=3) == "a, b, c"
    assert some_of("abcde", most=3) == "a, b, c and 2 more"
