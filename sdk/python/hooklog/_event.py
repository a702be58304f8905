from typing import Any, Optional, TypedDict


class _Data(TypedDict):
    object: dict[str, Any]


class _SometimesPresent(TypedDict, total=False):
    url: str
    test: bool
    erased: bool


class Event(_SometimesPresent):
    """A published event. A thin one has `url` in place of `data`, and a test event has no `sequence`."""

    id: str
    object: str
    type: str
    version: str
    created_at: str
    livemode: bool
    org: str
    sequence: Optional[int]
    request_id: Optional[str]
    resource_url: Optional[str]
    data: _Data
