"""Text as people's editors and shells save it."""

import codecs


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8 with or without its mark, or the UTF-16 that PowerShell's `>` writes."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors)
