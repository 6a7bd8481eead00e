"""Give each package a place in `node_modules`, as high up as it can go without getting in another's way."""

from collections import deque
from collections.abc import Mapping, Sequence

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from verifier.ecosystems.node.declarations import Declarations
from verifier.ecosystems.node.layout import MAX_LOCATIONS, location_in
from verifier.ecosystems.node.locks.graph import Folder, Pinned, Target
from verifier.ecosystems.node.plan.closure import Closure, Imports

_MAX_NESTING = 24


def hoist(closure: Closure, sides: Sequence[Declarations]) -> dict[str, Target | None]:
    """Return what lies at each location. None stands for a name that has to stay hidden there."""
    return _Hoister(closure, sides).run()


class _Hoister:
    """Places the imports of one holder after another, from the top down. A holder is a member or a placed package."""

    def __init__(self, closure: Closure, sides: Sequence[Declarations]) -> None:
        self._closure = closure
        self._sides = sides
        self._root = sides[0].project.folder
        self._own_names = {name for side in sides for name in side.project.published_names}
        self._placed: dict[str, Target | None] = {}
        self._kept_free: set[str] = set()  # locations past which some import has to reach
        self._waiting: deque[tuple[str, Imports]] = deque(sorted(closure.members.items()))
        all_imports = [*closure.members.values(), *closure.packages.values()]
        self._names_in_use = {alias for imports in all_imports for alias, target in imports.items() if target}

    def run(self) -> dict[str, Target | None]:
        self._place_what_locks_put_at_the_top()
        self._link_members()
        while self._waiting:
            holder, imports = self._waiting.popleft()
            for alias, target in sorted(imports.items()):
                if target is not None:
                    self._provide(holder, alias, target)
                elif alias in self._names_in_use and holder == self._root:
                    self._kept_free.add(location_in(holder, alias))
                elif alias in self._names_in_use:
                    self._placed[location_in(holder, alias)] = None
        return self._placed

    def _place_what_locks_put_at_the_top(self) -> None:
        """Follow a lock of npm's, since the project's code may import what it puts there without declaring it."""
        pins_by_side = [side.hoisted() for side in self._sides]
        root_imports = self._closure.members[self._root]
        for alias in sorted({alias for pins in pins_by_side for alias in pins} - root_imports.keys()):
            pinned = [pins[alias] for pins in pins_by_side if alias in pins]
            if pinned[0] in self._closure.packages and len(set(map(str, pinned))) == 1:
                self._put(location_in(self._root, alias), pinned[0])
            else:
                self._kept_free.add(location_in(self._root, alias))

    def _link_members(self) -> None:
        """Let any code import the members in use by their names, as npm and Yarn do."""
        taken = self._closure.members[self._root]
        for name, folder in self._sides[0].project.folders_by_name.items():
            location = location_in(self._root, name)
            is_free = name not in taken and location not in self._placed and location not in self._kept_free
            if is_free and folder != self._root and folder in self._closure.in_use:
                self._placed[location] = Folder(folder)
                self._names_in_use.add(name)

    def _provide(self, holder: str, alias: str, target: Target) -> None:
        """Make a name lead to the target from a holder, by placing the target unless it is within reach already."""
        passed: list[tuple[str, str]] = []  # each level on the way up, and the name's location there
        for level in self._levels(holder):
            location = location_in(level, alias)
            if location in self._placed:
                if self._placed[location] == target:
                    self._kept_free.update(each for _, each in passed)
                    return
                break
            passed.append((level, location))
        if not passed:
            raise CannotRun("unresolvable", f"two packages need the place of {alias} in node_modules")
        highest = 0  # the holder's own level is always allowed
        for index, (level, location) in enumerate(passed):
            if self._may_take(level, location, alias, target):
                highest = index
        locations = [location for _, location in passed]
        self._kept_free.update(locations[:highest])
        self._put(locations[highest], target)

    def _may_take(self, level: str, location: str, alias: str, target: Target) -> bool:
        is_copy_of_own = isinstance(target, Pinned) and alias in self._own_names and level in self._closure.members
        return location not in self._kept_free and not is_copy_of_own

    def _levels(self, holder: str) -> list[str]:
        """Return a holder and the holders above it."""
        members: Mapping[str, Imports] = self._closure.members
        return [level for level in paths.folders_up_from(holder) if level in members or level in self._placed]

    def _put(self, location: str, target: Target) -> None:
        if len(self._placed) >= MAX_LOCATIONS or location.count("node_modules/") > _MAX_NESTING:
            raise CannotRun("unresolvable", f"the dependencies around {target} cannot be laid out in node_modules")
        self._placed[location] = target
        if isinstance(target, Pinned):
            self._waiting.append((location, self._closure.packages[target]))
