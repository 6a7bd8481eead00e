"""Reading the files of Exhibit A, another tool that proves bugs, and proving their claims afresh."""
