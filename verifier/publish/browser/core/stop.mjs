// How verification stops: a reason code of §12, which decides the status, and a sentence for people.

const UNTRUSTED = ["revoked-key", "expired-key", "unknown-signer", "witness-dissent", "too-few-witnesses"];
const CANNOT_RUN = ["unsupported-version", "unsupported-feature", "unsupported-kind", "too-large"];

export class Stop extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }

  get status() {
    if (UNTRUSTED.includes(this.reason)) return "untrusted";
    return CANNOT_RUN.includes(this.reason) ? "cannot-run" : "rejected";
  }
}

// The exhibit is intact and trusted, but its verdict is not one that the caller accepts.
export class NotProven extends Stop {
  get status() {
    return "not-proven";
  }
}

export function demand(condition, reason, message) {
  if (!condition) throw new Stop(reason, message);
}

// Gives [value, null] or [null, the Stop]. Any other error is a fault of ours, and must not pass for a finding.
export function attempt(action) {
  try {
    return [action(), null];
  } catch (error) {
    if (error instanceof Stop) return [null, error];
    throw error;
  }
}
