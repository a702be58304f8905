import json
import unittest
from email.message import Message
from pathlib import Path

from hooklog import VerificationError, Verifier

FILE = json.loads((Path(__file__).parents[2] / "vectors.json").read_bytes())
VECTORS = [FILE["defaults"] | vector for vector in FILE["vectors"]]
SIGNED = VECTORS[0]


class VerifierTest(unittest.TestCase):
    def test_vectors(self) -> None:
        for vector in VECTORS:
            with self.subTest(vector["name"]):
                if vector["secret"].startswith("whpk_"):
                    self.assertRaisesRegex(ValueError, "Ed25519", Verifier, vector["secret"])
                    continue
                now: float = vector["now"]
                verifier = Verifier(vector["secret"], header_prefix=vector["header_prefix"], now=lambda: now)
                try:
                    webhook = verifier.verify(vector["headers"], vector["body"].encode())
                except VerificationError as error:
                    self.assertEqual(vector["result"], error.reason)
                else:
                    self.assertEqual(vector["result"], "valid")
                    self.assertEqual(vector["headers"].get("webhook-id"), webhook.id)
                    self.assertEqual("evt_1", webhook.event()["id"])

    def test_takes_any_of_several_secrets_and_the_headers_of_http_server(self) -> None:
        headers = Message()
        headers["hooklog-signature"] = SIGNED["headers"]["Hooklog-Signature"]
        verifier = Verifier("some-other-long-secret", SIGNED["secret"] + "\r\n", now=lambda: float(SIGNED["now"]))
        self.assertEqual(SIGNED["now"], verifier.verify(headers, SIGNED["body"]).timestamp)

    def test_refuses_to_start_without_a_secret(self) -> None:
        for secrets in [(), ("",), ("whsec_",), (None,)]:
            self.assertRaisesRegex(ValueError, "missing", Verifier, *secrets)

    def test_says_so_if_the_body_was_already_parsed(self) -> None:
        with self.assertRaisesRegex(TypeError, "raw bytes"):
            Verifier(SIGNED["secret"]).verify(SIGNED["headers"], json.loads(SIGNED["body"]))
