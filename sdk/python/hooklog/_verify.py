import base64
import hmac
import json
import re
import time
from dataclasses import dataclass
from typing import Callable, Iterable, Literal, Optional, Protocol, Union, cast

from ._event import Event

Reason = Literal["unsigned", "malformed", "mismatch", "stale"]

_MIN_SECRET_LENGTH = 16
# Bounds the work that a forged header can ask for. Hooklog sends up to 20.
_MAX_SIGNATURES = 32
_STANDARD_SECRET = re.compile(r"whsec_((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)")


class _Headers(Protocol):
    """A dict, or the headers of http.server, Django, Flask or Starlette."""

    def items(self) -> Iterable[tuple[str, str]]:
        ...


class VerificationError(Exception):
    """The request is not from Hooklog, or was changed on its way. Answer it with a 400."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Webhook:
    """The parts of a request that its signature vouches for.

    `id` is the event's. It is None if the request lost its Standard Webhooks
    headers on the way, since the other signature does not cover an id.
    """

    id: Optional[str]
    timestamp: int
    body: bytes

    def event(self) -> Event:
        """Parse the body. Not for endpoints whose payload_format is data."""
        return cast(Event, json.loads(self.body))


class Verifier:
    """Checks that requests were signed with any of the secrets.

    `header_prefix` is the sender's HOOKLOG_HEADER_PREFIX, and `tolerance` is
    how many seconds a timestamp may be from now, either way.
    """

    def __init__(
        self,
        *secrets: str,
        header_prefix: str = "Hooklog",
        tolerance: float = 300,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._secrets = [(secret or "").strip() for secret in secrets]
        # Anyone can sign with an empty secret, which is what an unset variable gives.
        if min(map(len, self._secrets), default=0) < _MIN_SECRET_LENGTH:
            raise ValueError(f"the secret is missing or cut short: it has at least {_MIN_SECRET_LENGTH} characters")
        if any(secret.startswith("whpk_") for secret in self._secrets):
            raise ValueError("Python's standard library has no Ed25519: give the endpoint's secret, not its public key")
        self._header_name = header_prefix.removesuffix("-").lower() + "-signature"
        self._tolerance = tolerance
        self._now = now

    def verify(self, headers: _Headers, body: Union[bytes, str]) -> Webhook:
        """Check a request's headers against its body, exactly as it arrived, or raise VerificationError."""
        if isinstance(body, str):
            body = body.encode()
        if not isinstance(body, (bytes, bytearray)):
            raise TypeError("the body must be the raw bytes, not parsed JSON")
        event_id, timestamp, signatures = _read_signatures(headers, self._header_name)
        if not re.fullmatch(r"[0-9]{1,12}", timestamp):
            raise VerificationError("malformed", "the timestamp is not in Unix seconds")
        if not 0 < len(signatures) <= _MAX_SIGNATURES:
            raise VerificationError("malformed", f"the headers hold {len(signatures)} signatures")

        expected = [_sign(secret, event_id, timestamp, body) for secret in self._secrets]
        if not any(hmac.compare_digest(_bytes(given), wanted) for given in signatures for wanted in expected):
            raise VerificationError("mismatch", "no signature matches the body and the secret")
        age = self._now() - int(timestamp)
        if not abs(age) <= self._tolerance:
            raise VerificationError("stale", f"the signature is right, but its timestamp is {abs(age):.0f} s from now")
        return Webhook(event_id, int(timestamp), body)


def _read_signatures(headers: _Headers, name: str) -> tuple[Optional[str], str, list[str]]:
    """The Standard Webhooks signature decides if there is one. Only it has an id."""
    values = {key.lower(): value for key, value in headers.items()}
    if values.get("webhook-signature"):
        if not values.get("webhook-id"):
            raise VerificationError("malformed", "webhook-id is missing")
        return values["webhook-id"], values.get("webhook-timestamp", ""), values["webhook-signature"].split()
    if not values.get(name):
        raise VerificationError("unsigned", f"the request has neither webhook-signature nor {name}")
    parts = [part.strip().partition("=")[::2] for part in values[name].split(",")]
    return None, dict(parts).get("t", ""), [value for key, value in parts if key == "v1"]


def _sign(secret: str, event_id: Optional[str], timestamp: str, body: bytes) -> bytes:
    if event_id is None:
        return hmac.digest(_bytes(secret), _bytes(f"{timestamp}.") + body, "sha256").hex().encode()
    # A secret brought from elsewhere, in another form, is its own key.
    standard = _STANDARD_SECRET.fullmatch(secret)
    key = base64.b64decode(standard[1]) if standard else _bytes(secret)
    return b"v1," + base64.b64encode(hmac.digest(key, _bytes(f"{event_id}.{timestamp}.") + body, "sha256"))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")  # a forged header may hold lone surrogates
