"""The frozen rules `flip/1`: named tests fail on the buggy side and pass on the fixed side."""
