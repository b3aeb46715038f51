import json

import pytest

from alignd_ops.json_rows import json_rows

CELLS = [0, -7, 1e-9, 0.25, None, True, "", "a,b", '"', "\\", '\\"],', "é{[:", "\n"]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


@pytest.mark.parametrize("rows", [0, 1, 2, 50])
@pytest.mark.parametrize("keys", [["id"], ["a", 'b":[', ""]])
def test_the_rows_are_those_that_python_writes(rng, keys, rows):
    columns = {key: [CELLS[at] for at in rng.integers(len(CELLS), size=rows)] for key in keys}
    expected = [{key: columns[key][row] for key in keys} for row in range(rows)]
    assert json_rows(compact(columns)) == compact(expected)


def test_any_other_text_is_refused():
    whole = compact({"a": [1, '\\"'], "b": [2, 3]})
    others = [{}, [1], {"a": 1}, {"a": [1], "b": []}, {"a": [[1]]}, {"a": [{"b": 1}]}]
    for text in [*map(compact, others), whole + b"}", *(whole[:size] for size in range(1, len(whole)))]:
        with pytest.raises(ValueError, match="flat arrays of one length"):
            json_rows(text)
