import pytest

from glassnet.workflow.memory import _container_limits

V1 = "memory.limit_in_bytes"


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/\n", {"memory.max": "500"}, 500),
        ("0::/\n", {"memory.max": "max"}, None),
        ("0::/a/b:c\n", {"a/b:c/memory.max": "max", "a/memory.max": "300", "other/memory.max": "1"}, 300),
        ("5:cpu:/x\n4:memory:/job/step\n", {f"memory/job/step/{V1}": "900", f"memory/job/{V1}": "700"}, 700),
        ("4:memory:/docker/unseen\n0::/\n", {f"memory/{V1}": "200"}, 200),
        (None, {}, None),
    ],
)
def test_the_tightest_limit_above_the_process(tmp_path, groups, files, limit):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert min(_container_limits(tmp_path), default=None) == limit
