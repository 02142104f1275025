import json

import pytest

from sandbox_agent import wire

MESSAGE = {"text": 'é 🙂 "\\\n\0', "items": [1, -2.5, 1 << 62, True, None], "nested": {"": {}}}


def test_messages_are_the_json_of_the_standard_library() -> None:
    assert json.loads(wire.encode(MESSAGE)) == MESSAGE
    assert wire.decode(json.dumps(MESSAGE).encode()) == MESSAGE


def test_an_undecodable_file_name_still_gives_valid_utf8() -> None:
    assert wire.encode({"name": "a\udcff"}) == b'{"name":"a?"}'


@pytest.mark.parametrize("payload", [b"", b"{", b'{"a":}', b"{} {}", b'{"a":"\xff"}'])
def test_a_broken_payload_is_a_value_error(payload: bytes) -> None:
    with pytest.raises(ValueError):
        wire.decode(payload)


def test_a_value_that_json_lacks_is_refused() -> None:
    with pytest.raises(TypeError, match="bytes is not JSON"):
        wire.encode({"data": b""})
