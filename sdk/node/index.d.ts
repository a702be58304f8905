/** Why a request was refused. */
export type Reason = "unsigned" | "malformed" | "mismatch" | "stale";

/** The request is not from Hooklog, or was changed on its way. Answer it with a 400. */
export class VerificationError extends Error {
  constructor(reason: Reason, message: string);
  readonly reason: Reason;
}

export interface VerifierOptions {
  /** The sender's HOOKLOG_HEADER_PREFIX. The default is Hooklog. */
  headerPrefix?: string;
  /** How far a timestamp may be from now, either way. The default is 300. */
  toleranceSeconds?: number;
  /** The clock, in milliseconds. The default is Date.now. */
  now?: () => number;
}

/** The headers of node:http, or those of a fetch Request. */
export type RequestHeaders = Record<string, string | string[] | undefined> | { get(name: string): string | null };

/** A published event. */
export interface HooklogEvent<Data = Record<string, unknown>> {
  id: string;
  object: "event";
  type: string;
  version: string;
  created_at: string;
  livemode: boolean;
  org: string;
  /** Counts from 1 within an org and mode. Null for a test event. */
  sequence: number | null;
  request_id: string | null;
  resource_url: string | null;
  /** The publisher's data. A thin event has `url` in its place. */
  data: { object: Data };
  url?: string;
  test?: true;
  erased?: true;
}

/** The parts of a request that its signature vouches for. */
export interface Webhook {
  /** The event's id. Null if the request lost its Standard Webhooks headers: the other signature covers no id. */
  id: string | null;
  signedAt: Date;
  body: Uint8Array;
  /** Parses the body. Not for endpoints whose payload_format is data. */
  event<Data = Record<string, unknown>>(): HooklogEvent<Data>;
}

/** Checks that requests come from Hooklog. */
export class Verifier {
  /**
   * Accepts requests signed for any of the secrets (whsec_…) or Ed25519 public keys (whpk_…).
   * Throws a TypeError if one is missing, as an unset variable is.
   */
  constructor(secrets: string | undefined | readonly (string | undefined)[], options?: VerifierOptions);

  /**
   * Checks a request's headers against its body, exactly as it arrived.
   * @throws {VerificationError}
   */
  verify(headers: RequestHeaders, body: Uint8Array | ArrayBuffer | string): Webhook;
}
