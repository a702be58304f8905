// index.d.ts documents what this exports.
import { createHmac, createPublicKey, timingSafeEqual, verify } from "node:crypto";

/** @import { Reason, RequestHeaders, VerifierOptions, Webhook } from "./index.d.ts" */

const MIN_SECRET_LENGTH = 16;
// Bounds the work that a forged header can ask for. Hooklog sends up to 20.
const MAX_SIGNATURES = 32;
const STANDARD_SECRET = /^whsec_(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;
const PUBLIC_KEY = /^whpk_[A-Za-z0-9+/]{43}=$/;

export class VerificationError extends Error {
  /** @param {Reason} reason @param {string} message */
  constructor(reason, message) {
    super(message);
    this.name = "VerificationError";
    this.reason = reason;
  }
}

export class Verifier {
  #secrets;
  #publicKeys;
  #headerName;
  #toleranceSeconds;
  #now;

  /** @param {string | undefined | readonly (string | undefined)[]} secrets @param {VerifierOptions} options */
  constructor(secrets, { headerPrefix = "Hooklog", toleranceSeconds = 300, now = Date.now } = {}) {
    const given = [secrets].flat().map((secret) => secret?.trim() ?? "");
    // Anyone can sign with an empty secret, which is what an unset variable gives.
    if (given.length === 0 || given.some((secret) => secret.length < MIN_SECRET_LENGTH)) {
      throw new TypeError(`the secret is missing or cut short: it has at least ${MIN_SECRET_LENGTH} characters`);
    }
    if (!(toleranceSeconds > 0)) throw new TypeError("toleranceSeconds must be a positive number");
    this.#secrets = given.filter((secret) => !secret.startsWith("whpk_"));
    this.#publicKeys = given.filter((secret) => secret.startsWith("whpk_")).map(parsePublicKey);
    this.#headerName = `${headerPrefix.replace(/-$/, "")}-signature`.toLowerCase();
    this.#toleranceSeconds = toleranceSeconds;
    this.#now = now;
  }

  /** @param {RequestHeaders} headers @param {Uint8Array | ArrayBuffer | string} rawBody @returns {Webhook} */
  verify(headers, rawBody) {
    const body = toBytes(rawBody);
    const { id, timestamp, signatures } = readSignatures(headers, this.#headerName);
    if (!/^\d{1,12}$/.test(timestamp)) throw new VerificationError("malformed", "the timestamp is not in Unix seconds");
    if (signatures.length === 0 || signatures.length > MAX_SIGNATURES) {
      throw new VerificationError("malformed", `the headers hold ${signatures.length} signatures`);
    }

    const content = Buffer.concat([Buffer.from(id === null ? `${timestamp}.` : `${id}.${timestamp}.`), body]);
    if (!(id === null ? this.#matchesTimestamped(content, signatures) : this.#matchesStandard(content, signatures))) {
      throw new VerificationError("mismatch", "no signature matches the body and the secret");
    }
    const signedAt = new Date(Number(timestamp) * 1000);
    if (Math.abs(this.#now() - signedAt.getTime()) > this.#toleranceSeconds * 1000) {
      throw new VerificationError("stale", `the signature is right, but it was made at ${signedAt.toISOString()}`);
    }
    return { id, signedAt, body, event: () => JSON.parse(new TextDecoder().decode(body)) };
  }

  /** @param {Buffer} content @param {string[]} signatures */
  #matchesTimestamped(content, signatures) {
    return this.#secrets.some((secret) => holds(signatures, hmac(secret, content).toString("hex")));
  }

  /** @param {Buffer} content @param {string[]} signatures */
  #matchesStandard(content, signatures) {
    const proofs = signatures.filter((entry) => entry.startsWith("v1a,")).map((entry) => decode(entry, "v1a,"));
    return (
      this.#secrets.some((secret) =>
        holds(signatures, `v1,${hmac(standardKey(secret), content).toString("base64")}`),
      ) || this.#publicKeys.some((key) => proofs.some((proof) => verify(null, content, key, proof)))
    );
  }
}

/**
 * The Standard Webhooks signature decides if there is one. Only it has an id.
 * @param {RequestHeaders} headers @param {string} name
 */
function readSignatures(headers, name) {
  const standard = header(headers, "webhook-signature");
  if (standard) {
    const id = header(headers, "webhook-id");
    if (!id) throw new VerificationError("malformed", "webhook-id is missing");
    return { id, timestamp: header(headers, "webhook-timestamp"), signatures: standard.trim().split(/\s+/) };
  }
  const timestamped = header(headers, name);
  if (!timestamped) throw new VerificationError("unsigned", `the request has neither webhook-signature nor ${name}`);
  const parts = timestamped.split(",").map((part) => part.trim());
  const after = (/** @type {string} */ prefix) =>
    parts.filter((part) => part.startsWith(prefix)).map((part) => part.slice(prefix.length));
  return { id: null, timestamp: after("t=").at(-1) ?? "", signatures: after("v1=") };
}

/** @param {RequestHeaders} headers @param {string} name in lower case @returns {string} */
function header(headers, name) {
  if (typeof headers.get === "function") return headers.get(name) ?? "";
  const value = Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  return [value].flat()[0] ?? "";
}

/** @param {unknown} body @returns {Uint8Array} */
function toBytes(body) {
  if (body instanceof Uint8Array) return body;
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  if (typeof body === "string") return Buffer.from(body);
  throw new TypeError("the body must be the raw bytes, not parsed JSON: with Express, use express.raw() on this route");
}

/** @param {string} text */
function parsePublicKey(text) {
  if (!PUBLIC_KEY.test(text)) throw new TypeError("a public key is whpk_ and the base64 of 32 bytes");
  const x = decode(text, "whpk_").toString("base64url");
  return createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
}

/** A secret brought from elsewhere, in another form, is its own key. @param {string} secret */
function standardKey(secret) {
  return STANDARD_SECRET.test(secret) ? decode(secret, "whsec_") : secret;
}

/** @param {string} text @param {string} prefix */
function decode(text, prefix) {
  return Buffer.from(text.slice(prefix.length), "base64");
}

/** @param {string | Buffer} key @param {Buffer} content */
function hmac(key, content) {
  return createHmac("sha256", key).update(content).digest();
}

/** Compares in constant time. @param {string[]} signatures @param {string} expected */
function holds(signatures, expected) {
  const wanted = Buffer.from(expected);
  return signatures
    .map((signature) => Buffer.from(signature))
    .some((given) => given.length === wanted.length && timingSafeEqual(given, wanted));
}
