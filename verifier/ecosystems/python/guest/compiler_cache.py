"""Stand in for a C or C++ compiler, and reuse the object that an earlier build compiled from the same code.

It is started as `compiler_cache.py FOLDER COMPILER ARGUMENT...`. An object is found by a hash of the preprocessed
source and the options, so a change to any header or macro compiles the file again. A command that has an unknown
option goes straight to the compiler.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_WITH_A_VALUE = ("-o", "-I", "-D", "-U", "-isystem", "-iquote", "-include", "-MF", "-MT", "-MQ")
# These act only through the preprocessed source, and often name a temporary folder.
_FOR_THE_PREPROCESSOR = re.compile(r"-[IDU].+|-isystem.+|-MM?D|-MP")
_FOR_THE_COMPILER = re.compile(r"-[OWfm].*|-g\d?|-std=.+|-pthread|-pipe|-pedantic|-w")
_USES_OTHER_FILES = re.compile(
    r"-Wa,|-Wp,-M|-f.*(profile|plugin|module|dump|coverage|stack-usage|callgraph|record|trace|list=|syntax-only|pch)"
)
_ASSEMBLER_READS_A_FILE = re.compile(rb"\.(incbin|include)\s")


def options_that_matter(arguments: "list[str]") -> "list[str] | None":
    """Return the arguments that decide the object besides the preprocessed source, or None if it cannot be reused."""
    if arguments.count("-c") != 1 or arguments.count("-o") != 1 or arguments[-1] in _WITH_A_VALUE:
        return None
    # The preprocessor writes the list of headers too, and to the same place only if the command names it.
    if {"-MD", "-MMD"} & set(arguments) and not ("-MF" in arguments and {"-MT", "-MQ"} & set(arguments)):
        return None
    options = []
    sources = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument in _WITH_A_VALUE:
            next(remaining)
        elif argument == "-c" or _FOR_THE_PREPROCESSOR.fullmatch(argument):
            continue
        elif _FOR_THE_COMPILER.fullmatch(argument) and not _USES_OTHER_FILES.match(argument):
            options.append(argument)
        elif argument.endswith(_SOURCE_SUFFIXES) and not argument.startswith(("-", "@")):
            sources.append(argument)
        else:
            return None
    return options + sources if len(sources) == 1 else None


def object_key(compiler: str, arguments: "list[str]") -> "str | None":
    """Return the hash of all that decides a command's object, or None if it cannot be reused."""
    options = options_that_matter(arguments)
    if options is None:
        return None
    output = arguments.index("-o")
    preprocessing = [argument for argument in arguments[:output] + arguments[output + 2 :] if argument != "-c"]
    done = subprocess.run([compiler, "-E", *preprocessing], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    if done.returncode != 0 or _ASSEMBLER_READS_A_FILE.search(done.stdout):
        return None
    return hashlib.sha256(ascii([compiler, options]).encode() + done.stdout).hexdigest()


def compile_and_keep(command: "list[str]", output: str, kept: str) -> int:
    """Run the compiler, keep its object and its warnings if it succeeds, and return its exit status."""
    done = subprocess.run(command, stderr=subprocess.PIPE)
    sys.stderr.buffer.write(done.stderr)
    if done.returncode == 0 and os.path.isfile(output):
        with open(f"{kept}.log", "wb") as log:
            log.write(done.stderr)
        unfinished = f"{kept}.{os.getpid()}"  # other compilers run at the same time
        shutil.copyfile(output, unfinished)
        os.rename(unfinished, f"{kept}.o")
    return done.returncode


def main() -> int:
    folder, compiler, *arguments = sys.argv[1:]
    key = object_key(compiler, arguments)
    if key is None:
        os.execv(compiler, [compiler, *arguments])
    output = arguments[arguments.index("-o") + 1]
    kept = os.path.join(folder, key)
    if not os.path.exists(f"{kept}.o"):
        return compile_and_keep([compiler, *arguments], output, kept)
    shutil.copyfile(f"{kept}.o", output)
    with open(f"{kept}.log", "rb") as log:  # build tools read the warnings to learn what the compiler supports
        sys.stderr.buffer.write(log.read())
    return 0


if __name__ == "__main__":
    sys.exit(main())
