"""Services, data and containers in benchmark files, as far as the plan."""

import json
import shutil
import subprocess
import tarfile
from dataclasses import replace

import oci
import planning
import pytest
from ansible import constants
from ansible_collections.cvm.lab.plugins.plugin_utils.benchmarks import catalogue
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.images import supplied_files
from ansible_collections.cvm.lab.plugins.plugin_utils.images.recipe import make_recipe
from ansible_collections.cvm.lab.plugins.plugin_utils.results.store import Run

TOOL = "run: echo 1\nmetrics: {one: {regex: '(1)', unit: s}}\n"


@pytest.fixture
def given(tmp_path, monkeypatch):
    """The planner's arguments for one start of a playbook with this file."""
    starts = []

    def start(text, **settings):
        starts.append(text)
        monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path / f"playbook{len(starts)}"))
        (tmp_path / "mine.yml").write_text(TOOL + text)
        places = {"cache": str(tmp_path / "cache"), "results": str(tmp_path / "results")}
        return {"known": catalogue.catalogue([tmp_path]), "experiments": [], "variants": "vm", **places, **settings}

    return start


def container(arguments):
    return planning.request(**arguments).cases["mine/default"].container


def recipe(arguments):
    return make_recipe(planning.request(**arguments).images["mine"], [], [], planning.ROOT / "files/guest").hash


@pytest.mark.parametrize(("text", "packages"), [("", []), ("cases: {a: {}, b: {tls: true}}", ["openssl"])])
def test_a_containers_guest_can_make_its_certificate(given, text, packages):
    assert given(f"container: ./app\n{text}")["known"]["mine"].packages == packages


def test_cases_share_a_boot_only_if_they_agree_in_what_lasts(given):
    text = """once: load "$rows"
params: {rows: 1, mix: a}
cases: {plain: {once: ""}, a: {}, b: {params: {mix: b}}, more: {params: {rows: 2}}, other: {once: other}}
"""
    setups = planning.plan(**given(text)).setups.values()
    boots = sorted(sorted(trial.case.removeprefix("mine/") for trial in setup.trials) for setup in setups)
    assert boots == [["a", "b"], ["more"], ["other"], ["plain"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("service: a", "'service' needs 'port' or 'ready'"),
        ("service: a\nserve: b\nport: 1", "Keep one"),
        ("once: echo $rowz\nparams: {rows: 1}", "rowz"),
        ("start_limit: 0", "start_limit must be"),
        ("fetch: [$HOME/a]", "variable that is not known"),
        ("fetch: [$LAB_FILES/a]", "variable that is not known"),
        ("fetch: {a: b}", "fetch must be text"),
        ("data: {Corpus: a}", "cannot be a name"),
        ("data: {corpus: absent}", "benchmark mine, data.corpus: .*absent does not exist"),
        ("data: {corpus: 'https://example.org/a'}", "needs a checksum"),
        ("data: {corpus: 'apt:a'}", "go into 'supplied'"),
        ("data: {corpus: a}\nimage: base", "Remove 'image'"),
        ("image: redis:8", "goes into 'container'"),
        ("container: Not a name", "must name an image"),
        ("container: {image: ./a, env: {'a b': c}}", "variable's name"),
        ("container: ./absent.tar", "does not exist"),
        ("container: ./mine.yml", "neither an OCI layout"),
        ("extends: ../other.yml", "in the same folder"),
        ("extends: mine.yml", "extends mine.yml: "),
    ],
)
def test_a_mistake_is_refused_before_any_guest_starts(given, text, cause):
    with pytest.raises(Refusal, match=cause):
        planning.request(**given(text))


def test_data_is_read_again_only_when_it_has_changed(given, tmp_path, monkeypatch):
    (tmp_path / "model.bin").write_text("one")
    arguments = given("data: {model: model.bin}")
    first = recipe(arguments)
    assert planning.request(**arguments).cases["mine/default"].params == {
        "DATA_MODEL": "/opt/supplied/data-model/model.bin"
    }
    with monkeypatch.context() as patch:
        patch.delattr(supplied_files, "sha256")
        assert recipe(arguments) == first
    (tmp_path / "model.bin").write_text("other")
    assert recipe(arguments) != first


@pytest.mark.parametrize(
    ("name", "transport"),
    [("layout", ""), ("./layout:v1", ""), ("a.tar", "oci-archive"), ("a.tar", "docker-archive"), ("./a", "dir")],
)
def test_an_image_may_be_a_folder_or_an_archive(given, tmp_path, name, transport):
    digest = oci.make(tmp_path / "layout")
    if transport:
        subprocess.run(["skopeo", "copy", "-q", f"oci:{tmp_path}/layout", f"{transport}:{tmp_path / name}"], check=True)
    asked = planning.request(**given(f"container: {name}\nport: 80"))

    case, (item,) = asked.cases["mine/default"], asked.images["mine"].supplied
    assert case.service == "exec entrypoint"
    assert case.container.digest == digest or transport == "docker-archive"  # which has no manifest of its own
    config = subprocess.check_output(["skopeo", "inspect", "--config", f"oci:{item.path}"])
    assert json.loads(config)["config"] == oci.CONFIG


def test_an_image_for_another_processor_is_refused(given, tmp_path):
    oci.make(tmp_path / "layout", architecture="arm64")
    with pytest.raises(Refusal, match="built for linux/arm64"):
        container(given("container: ./layout"))


def test_an_archive_that_is_cut_off_is_refused(given, tmp_path):
    oci.make(tmp_path / "layout")
    with tarfile.open(tmp_path / "a.tgz", "w:gz", compresslevel=1) as archive:
        archive.add(tmp_path / "layout", ".")
    (tmp_path / "a.tgz").write_bytes((tmp_path / "a.tgz").read_bytes()[:100_000])
    with pytest.raises(Refusal, match="cut off"):
        container(given("container: a.tgz"))


def test_a_compressed_archive_with_zstd_layers_becomes_what_umoci_reads(given, tmp_path):
    oci.make(tmp_path / "layout")
    script = """skopeo copy -q --dest-decompress oci:layout dir:plain
        skopeo copy -q --dest-compress-format zstd dir:plain oci-archive:a.tar
        skopeo inspect --raw oci-archive:a.tar | grep -q +zstd; gzip -1 a.tar"""
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True)
    (item,) = planning.request(**given("container: a.tar.gz")).images["mine"].supplied
    manifest = json.loads(subprocess.check_output(["skopeo", "inspect", "--raw", f"oci:{item.path}"]))
    assert {layer["mediaType"] for layer in manifest["layers"]} == {f"{oci.OCI}.layer.v1.tar+gzip"}


def test_a_users_own_postgres_still_runs(tmp_path):
    (tmp_path / "postgres.yml").write_text(f"{TOOL}packages: [own]")
    known = catalogue.catalogue([planning.ROOT / "files/benchmarks", tmp_path])
    assert catalogue.images(known, [known["postgres"].image])["postgres"].packages == ["own"]


def test_a_tag_is_pinned_for_the_run_and_followed_by_the_next(given, tmp_path):
    old = oci.make(tmp_path / "layout")
    with oci.registry(tmp_path / "layout") as (reference, asked):
        text = f"container: {reference}"
        first = given(text, run="first")
        Run(tmp_path / "results/first").claim()
        Run(tmp_path / "results/first").enter({"h1": planning.entry(**first)}, version="1", seed=1)
        new = oci.make(tmp_path / "layout", Cmd=["other"])
        assert container(first | {"run": ""}).digest == old  # a later step of the same playbook
        assert container(given(text)).digest == new
        asked.clear()
        assert container(given(text, run="first")).digest == old
        assert container(given(f"{text}@{old}")).digest == old
        assert asked == []
        with pytest.raises(Refusal, match=r"skopeo says: .*v2.*Check the name"):
            container(given(text.replace(":v1", ":v2")))


def test_a_registry_elsewhere_needs_a_trusted_certificate_and_takes_the_users_login(given, tmp_path, monkeypatch):
    digest, certificate = oci.make(tmp_path / "layout"), tmp_path / "registry.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.2 -keyout -"
    certificate.write_bytes(subprocess.check_output(make.split()))
    monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "logins.json"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.2")
    with oci.registry(tmp_path / "layout", certificate, "reader:plum") as (reference, _):
        text = f"container: {reference}"
        with pytest.raises(Refusal, match="certificate"):
            container(given(text))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(Refusal, match="skopeo login"):
            container(given(text))
        subprocess.run(["skopeo", "login", "-u", "reader", "-p", "plum", reference.partition("/")[0]], check=True)
        assert container(given(text)).digest == digest


def test_without_skopeo_the_package_is_named(given, tmp_path, monkeypatch):
    oci.make(tmp_path / "layout")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match="Install the package skopeo"):
        container(given("container: ./layout"))


def test_a_file_extends_another_key_by_key(tmp_path):
    shutil.copy(planning.ROOT / "files/benchmarks/postgres.yml", tmp_path)
    (tmp_path / "mine.yml").write_text("extends: postgres.yml\ntitle: Mine\n")
    known = catalogue.catalogue([tmp_path])
    assert known["mine"] == replace(known["postgres"], name="mine", title="Mine")
