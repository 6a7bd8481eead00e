// The limits of §11 that levels 1 and 2 need.

export const MAX_STATEMENT_BYTES = 245_760;
export const MAX_ENVELOPE_BYTES = 393_216;
export const MAX_JSON_DEPTH = 32;
export const MAX_BLOBS = 768;
export const MAX_ATTESTATIONS = 256;
export const MAX_EXPANDED_BYTES = 17_179_869_184;
export const MAX_PATHS = 500_000;
export const MAX_OBJECTS = 1_000_000;
export const MAX_STRUCTURE_BYTES = 67_108_864;
export const MAX_PATH_BYTES = 4_096;
export const MAX_PATH_TOTAL_BYTES = 67_108_864;
export const MAX_PATH_DEPTH = 128;
export const MAX_MODULE_NAMES = 1_000_000;
export const MAX_ZSTD_WINDOW = 33_554_432;
export const MAX_RERUNS = 100;
export const MAX_RECORD_BYTES = 4_194_304;
export const MAX_RECORD_TOTAL_BYTES = 67_108_864;
