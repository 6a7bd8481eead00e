"""Find the modules of a project that its Django settings name as `TEST_RUNNER`."""

import re

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree

_SETTING = re.compile(rb"""\bTEST_RUNNER["']?\s*[=:][\s(]*["']([\w.]+)\.\w+["']""")


def runner_modules(tree: Tree, script: str) -> list[str]:
    """Return the tree's files that a settings module, or the entry point `script`, names as the test runner.

    Django's own runner is left out, since it is in the tree only where Django is what is tested.
    """
    python_files = [path for path in tree.files if path.endswith(".py") and tree.is_file(path)]
    endings: set[str] = set()
    for path in python_files:
        if path != script and "settings" not in path:
            continue
        for module in _SETTING.findall(tree.read(path)):
            if not module.startswith(b"django."):
                stem = paths.to_text(module).replace(".", "/")
                endings.update((f"/{stem}.py", f"/{stem}/__init__.py"))
    return sorted(path for path in python_files if f"/{path}".endswith(tuple(endings)))
