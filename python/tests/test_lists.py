import pickle

import gpufeed as gf
import numpy as np
import pytest

ROWS = [[1, 2, 3], [], [4], [5, 6]]


def objects(rows):
    array = np.empty(len(rows), object)
    array[:] = rows
    return array


@pytest.mark.parametrize(
    ("given", "dtype", "shape"),
    [
        (ROWS, "int64", ()),
        ([np.array(row, np.uint16) for row in ROWS], "uint16", ()),
        (objects([np.array(row, ">i4") for row in ROWS]), "int32", ()),
        ([np.ones((len(row), 80), np.float32) if row else [] for row in ROWS], "float32", (80,)),
        (np.ones((4, 3), np.int8), "int8", ()),
    ],
)
def test_a_list_of_rows_is_a_ragged_column_that_pickles(given, dtype, shape):
    data = gf.open({"x": given, "y": np.arange(4)}, ragged=["x"])
    for each in (data, pickle.loads(pickle.dumps(data))):
        assert each.schema["x"] == (dtype, shape) and each.schema["x"].is_ragged
        assert [row.tolist() for row in each.column("x")] == [np.array(it).tolist() for it in given]


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        (ROWS, {"ragged": None}, r"several lengths; open it with ragged=\['x'\]"),
        (objects(ROWS), {"ragged": None}, "several lengths"),
        (ROWS, {"ragged": ["z"]}, "'z' is not one of the columns"),
        (ROWS, {"pad": {"x": 3}}, "in `pad` too"),
        (np.arange(4), {}, "row 0 of column 'x' is a single number"),
        ([[1], None], {}, "row 1 of column 'x' is None"),
        (objects(["some", "words"]), {}, "tokenise it"),
        ([["some", "words"]], {}, "tokenise it"),
        ([np.ones((80, 2)), np.ones((80, 3))], {}, r"\[2\], but \[3\] in row 1"),
        ([np.ones(2, np.uint64), [-1]], {}, "no type holds both"),
    ],
)
def test_rows_that_are_no_lists_of_numbers_are_refused_with_the_cause(given, options, words):
    with pytest.raises(gf.Error, match=words):
        gf.open({"x": given}, **{"ragged": ["x"]} | options)
