from vote2cap_detr.acceleration.scratch import scratch


def test_memory_is_lent_again_only_when_no_view_of_it_lives():
    first = scratch(1000, 77)
    address, view = first.data_ptr(), first[5:]
    del first
    second = scratch(1000, 77)
    assert second.data_ptr() != address
    del view
    assert scratch(999, 77).data_ptr() == address
