// The limits of §11 that level 1 needs.

export const MAX_STATEMENT_BYTES = 245_760;
export const MAX_ENVELOPE_BYTES = 393_216;
export const MAX_JSON_DEPTH = 32;
export const MAX_BLOBS = 768;
export const MAX_ATTESTATIONS = 256;
export const MAX_EXPANDED_BYTES = 17_179_869_184;
export const MAX_RERUNS = 100;
