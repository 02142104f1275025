import pytest

import agentic_sandbox
from public_api import breaks, current, recorded


def test_no_caller_is_broken() -> None:
    now = current()
    old = recorded()
    assert [name for name in old if name not in now or breaks(old[name], now[name])] == []


def test_additions_are_recorded() -> None:
    assert current() == recorded(), "In python-sdk: PYTHONPATH=src python tests/public_api.py"


def test_sync_and_async_have_the_same_operations() -> None:
    now = current()
    for twin in (name for name in agentic_sandbox.__all__ if name.startswith("Async")):
        members = [
            {
                name.removeprefix(kind): parameters
                for name, parameters in now.items()
                if name.startswith(f"{kind}.") and "__" not in name
            }
            for kind in (twin, twin.removeprefix("Async"))
        ]
        assert members[0] == members[1]


@pytest.mark.parametrize(
    ("new", "is_broken"),
    [
        ("a= b= c= * k= l=", False),
        ("a b= k=", False),
        ("a b= * k= l", True),
        ("a b * k=", True),
        ("a c= b= * k=", True),
        ("a * b= k=", True),
        ("a b=", True),
    ],
)
def test_what_counts_as_broken(new: str, is_broken: bool) -> None:
    assert breaks("a b= * k=", new) == is_broken
