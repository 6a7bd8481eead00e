"""Which of the things that an exhibit's tests depend on have changed since. No code of the project is run."""
