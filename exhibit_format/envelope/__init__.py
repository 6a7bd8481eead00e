"""The signed file: its ZIP container, DSSE envelope, strict JSON and keys."""
