"""Copies of a collection kept elsewhere: in a record of Zenodo or any InvenioRDM, or in a plain folder."""
