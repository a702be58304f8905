import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { VerificationError, Verifier } from "hooklog";

const { defaults, vectors } = JSON.parse(readFileSync(new URL("../vectors.json", import.meta.url), "utf8"));
const now = () => defaults.now * 1000;
const signed = vectors[0].headers;

for (const vector of vectors) {
  const { name, result, secret, header_prefix, now, headers, body } = { ...defaults, ...vector };
  test(`vector: ${name}`, () => {
    const verifier = new Verifier(secret, { headerPrefix: header_prefix, now: () => now * 1000 });
    const verify = () => verifier.verify(headers, Buffer.from(body));
    if (result === "valid") {
      assert.equal(verify().id, headers["webhook-id"] ?? null);
      assert.equal(verify().event().id, "evt_1");
    } else {
      assert.throws(verify, (error) => error instanceof VerificationError && error.reason === result);
    }
  });
}

test("takes a fetch Request's headers and body", async () => {
  const request = new Request("http://localhost/", { method: "POST", headers: signed, body: defaults.body });
  const webhook = new Verifier(defaults.secret, { now }).verify(request.headers, await request.arrayBuffer());
  assert.equal(webhook.signedAt.getTime(), now());
});

test("accepts any of several secrets, as an env file leaves them", () => {
  const verifier = new Verifier(["some-other-long-secret", `${defaults.secret}\r\n`], { now });
  assert.equal(verifier.verify(signed, defaults.body).event().id, "evt_1");
});

test("refuses to start without a usable secret or tolerance", () => {
  for (const secret of [undefined, "", "whsec_", [], "whpk_not-a-key-at-all"]) {
    assert.throws(() => new Verifier(secret), TypeError);
  }
  assert.throws(() => new Verifier(defaults.secret, { toleranceSeconds: Number.NaN }), TypeError);
});

test("says so if the body was already parsed", () => {
  assert.throws(() => new Verifier(defaults.secret).verify(signed, JSON.parse(defaults.body)), /raw bytes/);
});
