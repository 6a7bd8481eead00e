"""Packing and verifying many fixes, on local processes or on a Dask cluster."""
