import pytest

from ansible_collections.zheap.deploy.plugins.module_utils import packages, settings
from ansible_collections.zheap.deploy.plugins.module_utils.cluster import Cluster
from ansible_collections.zheap.deploy.plugins.module_utils.errors import Refusal
from ansible_collections.zheap.deploy.plugins.module_utils.settings import PRELOAD

INCLUDE = "include_if_exists = 'zheap.conf'\n"


@pytest.fixture
def change(tmp_path):
    def plan(main="", auto="", files=None, **wanted):
        folder, data = tmp_path / "postgresql/15/main", tmp_path / "data"
        for path, text in {
            folder / "postgresql.conf": f"data_directory = '{data}'\n{main}",
            data / "PG_VERSION": "15",
            data / "postgresql.auto.conf": auto,
            **{folder / name: text for name, text in (files or {}).items()},
        }.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode("latin-1"))
        around = Cluster(15, "main", tmp_path).around_our_file()
        return settings.change(*around, settings.from_inventory(wanted))

    return plan


@pytest.mark.parametrize(
    ("main", "expected"),
    [
        ("", "zheap"),
        (f"#{PRELOAD} = 'a'\n", "zheap"),
        (f"{PRELOAD} = ''\n", "zheap"),
        (f"{PRELOAD} = 'a,b'  # caf\xe9\r\n", "a, b, zheap"),
        (f"{PRELOAD} = a\n\tShared_Preload_Libraries 'b'", "b, zheap"),
        (f"{PRELOAD} = '\"/opt/a, b\", c'\n", '"/opt/a, b", c, zheap'),
        (f"{PRELOAD} = 'zheap,a'\n", "zheap,a"),
        (f"{PRELOAD} = '\"$libdir/zheap.so\"'\n", '"$libdir/zheap.so"'),
        (f"{PRELOAD} = 'not_zheap'\n", "not_zheap, zheap"),
    ],
)
def test_other_libraries_are_kept(change, main, expected):
    planned = change(main)
    assert planned.values[PRELOAD] == expected
    assert settings.line(PRELOAD, expected) in planned.text
    assert planned.outdated_preload is None


def test_included_folders_are_read_in_order(change):
    names = {"2.conf": "b", "1.conf": "a", "3.conf~": "c", ".4.conf": "d"}
    files = {f"conf.d/{name}": f"{PRELOAD} = '{library}'" for name, library in names.items()}
    assert change("include_dir 'conf.d'\n", files=files).values[PRELOAD] == "b, zheap"


def test_a_list_of_alter_system_is_extended_there(change):
    planned = change(f"{PRELOAD} = 'hidden'\n", auto=f"{PRELOAD} = 'a'\n")
    assert planned.values[PRELOAD] == "a, zheap"
    assert planned.outdated_preload.file.name == "postgresql.auto.conf"
    again = change(INCLUDE, auto=f"{PRELOAD} = 'a, zheap'\n", files={"zheap.conf": planned.text})
    assert (again.text, again.outdated_preload) == (planned.text, None)


def test_a_list_after_the_include_is_extended_there(change):
    planned = change(f"{INCLUDE}{PRELOAD} = 'a'\n")
    assert planned.outdated_preload.file.name == "postgresql.conf"


def test_an_earlier_run_leaves_no_trace(change):
    first = change(f"{PRELOAD} = 'a'\n", work_mem="1GB", shared_preload_libraries=["b", "a"])
    assert first.values[PRELOAD] == "a, b, zheap"
    second = change(f"{PRELOAD} = 'c'\n{INCLUDE}", files={"zheap.conf": first.text})
    assert second.values[PRELOAD] == "c, zheap"
    assert "work_mem" not in second.values


def test_a_setting_that_would_have_no_effect_is_refused(change):
    with pytest.raises(Refusal, match="run ALTER SYSTEM RESET work_mem"):
        change(auto="work_mem = '8MB'\n", work_mem="4MB")
    with pytest.raises(Refusal, match=r"postgresql\.conf sets work_mem"):
        change(f"{INCLUDE}work_mem = 8MB\n", work_mem="4MB")
    assert change(auto="work_mem = '8MB'\n", work_mem="8MB").values["work_mem"] == "8MB"


def test_a_syntax_error_does_not_quote_its_line(change):
    with pytest.raises(Refusal, match=r"postgresql\.conf has a syntax error in line 2$"):
        change("primary_conninfo = 'password=secret\n")


def test_a_circle_of_includes(change):
    with pytest.raises(Refusal, match="circle"):
        change("include 'postgresql.conf'\n")


def test_values_of_yaml():
    given = {"Fsync": False, "jit": True, "port": 5433, "search_path": ["a", "b"]}
    expected = {"fsync": "off", "jit": "on", "port": "5433", "search_path": "a, b"}
    assert settings.from_inventory(given) == expected


@pytest.mark.parametrize(
    "given",
    [
        {"a = 1\nb": 1},
        {"include": "/x"},
        {"data_directory": "/x"},
        {"primary_conninfo": "host=a password = b"},
        {"primary_conninfo": "postgresql://a:b@c/d"},
        {"a": None},
        {"zheap": {"a": 1}},
        {"a": 1, "A": 2},
    ],
)
def test_bad_settings(given):
    with pytest.raises(Refusal, match="zheap_settings"):
        settings.from_inventory(given)


@pytest.mark.parametrize(("value", "megabytes"), [("1GB", 1024), ("1.5 GB", 1536), ("16384", 128)])
def test_sizes(value, megabytes):
    assert settings.size({"a": value}, "a", 8192, 0) == megabytes << 20


@pytest.mark.parametrize("value", ["32G", "32gb", "25%", ""])
def test_bad_sizes(value):
    with pytest.raises(Refusal, match=r"shared_buffers is .* units B, kB, MB"):
        settings.estimate_shared_memory({"shared_buffers": value})


@pytest.mark.parametrize(
    ("main", "auto", "port"), [("", "", 5432), ("port 5440", "", 5440), ("port 1", "port=2", 2)]
)
def test_the_port_of_a_stopped_cluster_is_taken(tmp_path, main, auto, port):
    other = Cluster(16, "old", tmp_path)
    other.config_file.parent.mkdir(parents=True)
    other.config_file.write_text(f"data_directory = '{tmp_path}'\n{main}")
    (tmp_path / "postgresql.auto.conf").write_text(auto)
    with pytest.raises(Refusal, match=f"cluster 16/old has port {port}"):
        Cluster(15, "main", tmp_path).check_port_is_its_own(port)
    Cluster(15, "main", tmp_path).check_port_is_its_own(port + 1)
    other.check_port_is_its_own(port)


def test_no_second_cluster_is_created(tmp_path):
    managed = Cluster(15, "main", tmp_path)
    managed.drop_in.parent.mkdir(parents=True)
    managed.drop_in.touch()
    managed.check_is_the_only_managed()
    with pytest.raises(Refusal, match=r"15/mian does not exist.*postgresql@15-main"):
        Cluster(15, "mian", tmp_path).check_is_the_only_managed()


@pytest.mark.parametrize("name", ["a-b", "../x", "", "a b", "%i"])
def test_bad_names_of_clusters(name):
    with pytest.raises(Refusal, match="zheap_cluster"):
        Cluster(15, name)


FILES = [
    "/d/postgresql-15-zheap_1.0.0-1_amd64.deb",
    "/d/postgresql-17-zheap_1.0.0-1_amd64.deb",
    "/d/zheapctl_1.0.0-1_amd64.deb",
    "/d/zheapctl_1.0.0-1_arm64.deb",
]


def test_packages_of_a_repository():
    missing = packages.missing(15, {"zheapctl": "0.9-1"}, None, "amd64")
    assert missing == packages.Missing(["postgresql-15", "postgresql-15-zheap"], {})


def test_packages_of_the_controller():
    present = {"postgresql-17": "17.1", "postgresql-17-zheap": "0.9-1", "zheapctl": "1.0.0-1"}
    missing = packages.missing(17, present, FILES, "amd64")
    assert missing == packages.Missing([], {"postgresql-17-zheap": FILES[1]})


def test_a_package_that_is_absent_or_there_twice():
    with pytest.raises(Refusal, match=r"one postgresql-16-zheap_\*_amd64.deb, and has none"):
        packages.missing(16, {}, FILES, "amd64")
    with pytest.raises(Refusal, match=r"has zheapctl_1.0.0-1_amd64.deb, zheapctl_2-1_amd64.deb"):
        packages.missing(15, {}, [*FILES, "/d/zheapctl_2-1_amd64.deb"], "amd64")
