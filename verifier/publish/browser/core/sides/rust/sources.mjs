// Which files are Rust sources (§26.2), and their bytes.

import { toLatin1 } from "../../bytes.mjs";
import { isRegular } from "../../git/files.mjs";

const MAX_SOURCE_BYTES = 4 * 1024 * 1024;

export const isRustFile = (path, entry) => path.endsWith(".rs") && isRegular(entry);

export const isSource = (path, entry, pack) => isRustFile(path, entry) && pack.sizeOf(entry.id) <= MAX_SOURCE_BYTES;

// A source's content, with one character for each byte.
export const contentOf = (entry, pack) => toLatin1(pack.read(entry.id));
