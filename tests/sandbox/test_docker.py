"""What only the Docker back end has: images, and containers that can outlive whoever made them."""

import io
import subprocess
import tarfile
from dataclasses import replace

import pytest

from exhibit_format.errors import CannotRun, UsageError
from tests.helpers.boxes import new_token, output_of, run_python
from tests.helpers.docker import needs_docker
from verifier.sandbox import containers
from verifier.sandbox.choose import choose_sandbox
from verifier.sandbox.engine import connect
from verifier.sandbox.images import list_images, remove_images

pytestmark = needs_docker


@pytest.fixture
def api():
    with connect() as api:
        yield api


@pytest.fixture
def base_image(api, system):
    """Like a published image: libraries and a tool, on a PATH of its own, with an entry point and variables."""
    archive, tool, name = io.BytesIO(), b"#!/bin/sh\necho compiled\n", new_token()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(system.root, ".", filter=lambda member: None if member.name.startswith("./opt") else member)
        member = tarfile.TarInfo("toolset/compiler")
        member.size, member.mode = len(tool), 0o755
        tar.addfile(member, io.BytesIO(tool))
    changes = ["ENV PATH=/toolset", 'ENTRYPOINT ["/bin/false"]', 'CMD ["surplus"]']
    api.import_image_from_data(archive.getvalue(), name, changes=changes)
    yield name
    api.remove_image(name)


def test_builds_run_in_the_given_image_and_tests_do_not(base_image, system, api):
    sandbox, build = choose_sandbox("auto", image=base_image), replace(system, toolchain=True)
    code = """
        import os, subprocess, sys
        print(subprocess.getstatusoutput("compiler")[0], sorted(os.listdir("/wheels")), sys.argv)
    """
    with sandbox.open(build) as box:
        (made,) = [image for image in list_images() if image.id == box.image]
    try:
        wheels = sorted(path.name for path in system.dependencies.iterdir())
        assert output_of(sandbox, build, code) == f"0 {wheels} ['-c']"
        assert output_of(sandbox, system, code) == f"127 {wheels} ['-c']"
    finally:
        assert remove_images([made]) == [made]
    assert not {made.id, api.inspect_image(base_image)["Id"]} & {image.id for image in list_images()}


@pytest.mark.parametrize("name", ["absent:never", "Not A Name", ""])
def test_a_missing_image_is_not_pulled(name):
    with pytest.raises(UsageError, match="no-such-image"):
        choose_sandbox("auto", image=name)


def test_a_container_that_someone_else_stops_is_no_result(api, system):
    token = new_token()

    def stop_it(_):
        for container in api.containers():
            if token in container["Command"]:
                api.kill(container["Id"])

    code = "import os, time; os.write(1, b'.'); time.sleep(600)"
    with pytest.raises(CannotRun, match="stopped from outside"):
        run_python(choose_sandbox("docker"), system, code, token, stdout=stop_it)


def test_only_containers_that_nobody_waits_for_are_swept(api, system, monkeypatch):
    with choose_sandbox("docker").open(system) as box, subprocess.Popen(["true"]) as ended:
        image = box.image
    labels = {"awaited": containers.owner_labels(60), "expired": containers.owner_labels(-3600), "not ours": {}}
    with monkeypatch.context() as patch:
        patch.setattr("os.getpid", lambda: ended.pid)
        labels["orphaned"] = containers.owner_labels(60)
        patch.setattr("socket.gethostname", lambda: "elsewhere")
        labels["another machine's"] = containers.owner_labels(60)
    made = {containers.create(api, {"Image": image, "Cmd": ["x"], "Labels": labels[case]}): case for case in labels}
    choose_sandbox("docker")
    left = made.keys() & {each["Id"] for each in api.containers(all=True)}
    for container in left:
        api.remove_container(container)
    assert {made[container] for container in left} == {"awaited", "not ours", "another machine's"}
