"""Trees written out as text, for tests of what reads a repository's files."""

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.rules.python.test_files import derive_test_files


def tree_of(files):
    objects = ObjectStore()
    data = {path: content.encode() if isinstance(content, str) else content for path, content in files.items()}
    return Tree(objects, {path: Entry(FILE, objects.add("blob", content)) for path, content in data.items()})


def rule_for(tree, modules=()):
    return derive_test_files(tree.files, modules)


def texts(requirements):
    return [str(requirement) for requirement in requirements]
