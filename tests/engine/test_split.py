"""Stored folders replay only while the same rows land on the same sides."""

from moot.engine.split import after, first, last, split, two_in_five
from moot.questions import Question


def rows(count):
    return [Question(str(n), f"Row {n}") for n in range(count)]


def ids(side):
    return [int(row.id) for row in side]


def test_more_rows_move_none_of_the_earlier_ones():
    few, many = split(rows(7), two_in_five), split(rows(12), two_in_five)
    assert (ids(few.test), ids(few.choosing)) == ([1, 3, 6], [0, 2, 4, 5])
    assert (ids(many.test), ids(many.choosing)) == ([1, 3, 6, 8, 11], [0, 2, 4, 5, 7, 9, 10])


def test_the_test_comes_from_one_end_and_the_choosing_rows_from_the_other():
    sides = split(rows(8), first(2)).choosing_by(last(3))
    assert ids(sides.test) == [0, 1]
    assert (ids(sides.teaching), ids(sides.choosing)) == ([2, 3, 4, 5, 6, 7], [5, 6, 7])
    assert ids(split(rows(4), after(1)).test) == [1, 2, 3]


def test_a_share_may_be_empty_or_larger_than_the_rows():
    sides = split(rows(3), first(0))
    assert ids(sides.choosing_by(last(0)).choosing) == []
    assert ids(sides.choosing_by(last(9)).choosing) == [0, 1, 2]


def test_a_copy_of_a_test_row_teaches_nothing_but_a_row_with_its_id_does():
    elsewhere = [Question("0", " ROW  2")]
    assert ids(split(rows(4), elsewhere).teaching) == [0, 1, 3]
