"""Where `exf` and `python -m verifier` start."""

import gc

# exf makes many objects and few cycles. Python's default would look them over at every 700th, imports included.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def start() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from verifier.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # spares the last collection, of memory that the kernel is about to take back


if __name__ == "__main__":
    start()
