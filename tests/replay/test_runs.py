import pytest

from replay.runs import in_runs


@pytest.mark.parametrize("count", [0, 1, 64, 65, 200])
def test_all_that_came_before_an_error_comes_out_before_it(count):
    def breaking():
        yield from range(count)
        raise OSError("cut short")

    items = in_runs(breaking())
    assert [next(items) for _ in range(count)] == [*range(count)] == [*in_runs(range(count))]
    with pytest.raises(OSError, match="cut short"):
        next(items)
