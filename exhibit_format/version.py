__version__ = "0.1.0"
PRODUCER = f"exf {__version__}"
