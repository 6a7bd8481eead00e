"""The version of exf, and how the statements that it signs name it."""

__version__ = "0.2.0"
PRODUCER = f"exf {__version__}"
