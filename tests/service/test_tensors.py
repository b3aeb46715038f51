"""The three encodings of emissions, and bodies that cannot be read."""

import base64
import io
import json
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch

from tests.service.harness import encoded, refusal, result

FIELDS = {"targets": [1, 2, 2, 3], "include": ["path"]}
# Every dtype holds these values exactly.
SCORES = np.random.default_rng(0).integers(-64, 0, (12, 4)).astype(np.float32) / 8
SCORES[3, 1] = -np.inf


def npy(array, **options):
    np.lib.format.write_array(file := io.BytesIO(), array, **options)
    return file.getvalue()


def post_file(server, data, fields=FIELDS, route="align"):
    return server.http.post(f"/v1/{route}", files={"emissions": data}, data={"request": json.dumps(fields)})


@pytest.fixture(scope="module")
def expected(server):
    return server.ok("align", {"emissions": encoded(SCORES), **FIELDS})


def assert_same(given, expected):
    assert given["path"] == expected["path"] and given["score"] == pytest.approx(expected["score"], abs=1e-5)


def test_nested_lists(server, expected):
    as_strings = [["-inf" if value == -np.inf else value for value in row] for row in SCORES.tolist()]
    for emissions in (SCORES.tolist(), as_strings, [as_strings]):
        assert server.ok("align", {"emissions": emissions, **FIELDS}) == expected


def test_lists_keep_float64_precision(server):
    body = {"emissions": [[1 + 1e-12, 1], [1, 1 + 1e-12]], "targets": [1], "normalize": False, "include": ["path"]}
    given = server.ok("align", body)
    assert given["path"] == [0, 1] and given["score"] == 2 * (1 + 1e-12)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_base64_and_safetensors(server, expected, dtype):
    tensor = torch.from_numpy(SCORES).to(getattr(torch, dtype))
    raw = tensor.view(torch.uint8).numpy().tobytes()
    for encode in (base64.b64encode, base64.encodebytes):
        emissions = {"dtype": dtype, "shape": [1, 12, 4], "data": encode(raw).decode()}
        assert_same(server.ok("align", {"emissions": emissions, **FIELDS}), expected)
    for tensors in ({"logits": tensor[None]}, {"emissions": tensor, "other": torch.zeros(1)}):
        assert_same(result(post_file(server, safetensors.torch.save(tensors))), expected)


@pytest.mark.parametrize(
    "data",
    [
        npy(SCORES),
        npy(SCORES[None].astype("<f2")),
        npy(SCORES.astype(">f8")),
        npy(np.asfortranarray(SCORES)),
        npy(np.asfortranarray(SCORES[None])),
        npy(SCORES, version=(2, 0)),
        npy(SCORES, version=(3, 0)),
    ],
    ids=["plain", "half", "big-endian", "fortran", "fortran-3d", "version-2", "version-3"],
)
def test_npy(server, expected, data):
    assert_same(result(post_file(server, data)), expected)


@pytest.mark.parametrize("classes", [300, 1500])
def test_large_bodies_give_the_same_and_leave_no_file(server, rng, classes):
    scores = rng.normal(size=(1000, classes)).astype(np.float32)
    as_json = server.ok("ctc/score", {"emissions": encoded(scores), "targets": [1, 2]})
    assert result(post_file(server, npy(scores), {"targets": [1, 2]}, "ctc/score")) == as_json
    assert as_json["frames"] == 1000
    server.wait_for_no_files()


@pytest.mark.parametrize(
    ("emissions", "phrase"),
    [
        ([], "shape [0]"),
        ([[]], "shape [1, 0]"),
        ([0, 1], "shape [2]"),
        ([[[0, 0]], [[0, 0]]], "/batch"),
        ([[0, 0], [0]], "frame 1 has 1 values"),
        ([[0, 0], 0], "frame 1 is not a list"),
        ([[0, 0], [0, None]], "frame 1, class 1 is null"),
        ([[0, True]], "class 1 is a boolean"),
        ([[0, "1.5"]], "class 1 is a string"),
        ([[0, [0]]], "class 1 is a list"),
        ([[0, 10**400]], "too large"),
        ("AAAA", "nested lists"),
        ({"dtype": "float32", "shape": [2, 2], "data": "AAAA"}, "take 16 bytes, but there are 3"),
        ({"dtype": "float32", "shape": [1, 2], "data": "not base64!"}, "not base64"),
        ({"dtype": "float32", "shape": [1, 2], "data": "ünicode"}, "not base64"),
        ({"dtype": "float32", "shape": [0, 2**63], "data": ""}, "shape"),
    ],
)
def test_a_bad_tensor_in_json(server, emissions, phrase):
    refusal(
        server.post("align", {"emissions": emissions, "targets": [1]}), 422, "bad_tensor", phrase, field="emissions"
    )


def test_a_bad_dtype_is_named(server):
    body = {"emissions": {**encoded(SCORES), "dtype": "int8"}, **FIELDS}
    refusal(server.post("align", body), 422, "invalid_field", "bfloat16", field="emissions.dtype")


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"", "neither"),
        (pickle.dumps(SCORES), "neither"),
        (npy(np.array([[{}]], object)), "holds object"),
        (npy(SCORES.astype(np.complex64)), "holds complex64"),
        (npy(SCORES)[:-1], "take 192 bytes, but there are 191"),
        (npy(SCORES)[:20], "header"),
        (npy(SCORES).replace(b"(12, 4), }         ", b"(12, 1000000000), }"), "48,000,000,000 bytes"),
        (safetensors.torch.save({"a": torch.zeros(2, 2), "b": torch.zeros(2, 2)}), "'a', 'b'"),
        (safetensors.torch.save({"a": torch.zeros(2, 2, dtype=torch.int32)}), "I32"),
        (safetensors.torch.save({"a": torch.zeros(2, 2)})[:-1], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file(server, data, phrase):
    refusal(post_file(server, data), 422, "bad_tensor", phrase)


def test_a_bad_form(server):
    def post(**files):
        return server.http.post("/v1/align", files=files)

    refusal(post(emissions=npy(SCORES)), 422, "missing_field", field="request")
    refusal(post(request=json.dumps(FIELDS)), 422, "missing_field", field="emissions")
    refusal(post(emissions=npy(SCORES), targets="[1]"), 422, "unknown_field", field="targets")
    refusal(post_file(server, npy(SCORES), {"emissions": [[0]]}), 422, "invalid_field", "both")
    cut = b'--x\r\nContent-Disposition: form-data; name="request"\r\n\r\n{}'
    for body, kind in [(cut, "; boundary=x"), (b"junk", "; boundary=x"), (cut, "")]:
        refusal(
            server.post("align", body, headers={"content-type": f"multipart/form-data{kind}"}), 400, "bad_multipart"
        )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_json_in_any_unicode_encoding(server, expected, encoding):
    assert server.ok("align", json.dumps({"emissions": encoded(SCORES), **FIELDS}).encode(encoding)) == expected


@pytest.mark.parametrize("route", ["align", "ctc/score/batch", "wer"])
@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (b"", "empty"),
        (b'{\n"a": }', "line 2, column 6"),
        (b'{"a": "caf\xe9"}', "byte 10"),
        (b'{"a": "\\ud800"}', "surrogate"),
        (b"[" * 100_000, "nested"),
        (b"1" * 5000, "digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_is_not_json(server, route, body, phrase):
    refusal(server.post(route, body), 400, "bad_json", phrase)
