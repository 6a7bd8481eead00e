"""Python that runs inside Pyodide, as the package `_exf_browser`, beside exf's probes in `_exf`."""
