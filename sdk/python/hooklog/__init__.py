"""Verify webhooks sent by Hooklog."""

from ._event import Event
from ._verify import Reason, VerificationError, Verifier, Webhook

__all__ = ["Event", "Reason", "VerificationError", "Verifier", "Webhook"]
