"""Signs that a stream or a font lacks."""

import io
import warnings
from contextlib import redirect_stdout

import pytest

import bothways as bw

TABLE = "时间,电压\n0,1.1\n1,2.9\n2,4.9\n3,7.1\n".encode()


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("cp1252", ["chi² = 0.16", "2.000 ± 0.224"]), ("ascii", ["chi2 = 0.16", "2.000 +/- 0.224"])],
)
def test_a_result_prints_to_a_narrow_stream(encoding, expected):
    result = bw.fit("line", TABLE, sigma=0.5, exact_only=True)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(result, flush=True)
    text = stream.buffer.getvalue().decode(encoding)
    assert all(part in text for part in [*expected, "\\u7535\\u538b"])


def test_characters_that_the_font_lacks_get_one_sentence(tmp_path):
    with warnings.catch_warnings(action="error"):
        outputs = {"report": tmp_path / "r.html", "plots": tmp_path}
        result = bw.fit("line", TABLE, sigma=0.5, exact_only=True, **outputs)
    assert sum("font has no" in sentence for sentence in result.written) == 1
    with pytest.warns(UserWarning, match="font has no") as caught:
        result.html()
    assert len(caught) == 1
