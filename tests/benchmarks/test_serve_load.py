"""The load benchmark runs, and can fail."""

from serve_load import faults, measure


async def test_requests_that_are_in_flight_together_are_neither_lost_nor_mixed():
    first, second = await measure(requests=20, waves=2)
    assert (first.in_flight, first.right, second.in_flight, second.right) == (20,) * 4
    assert second.files_after == first.files_after < first.files_at_peak

    assert faults([first, first], 20) == []
    leak = {"files_after": first.files_after + 1, "megabytes": first.megabytes * 1.1}
    assert len(faults([first, first._replace(in_flight=19, right=19, **leak)], 20)) == 4
