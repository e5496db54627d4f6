"""mcload against a real memcached, on the loopback of the sandbox's client."""

import json
import shlex

import pytest
from sandbox import ROOT, on

FOLDER = "/var/tmp/mcload-test"


@pytest.fixture(scope="module", autouse=True)
def built():
    source = shlex.quote((ROOT / "files/programs/mcload.c").read_text())
    on(
        "client1",
        f"""set -e; systemctl --quiet mask memcached; mkdir -p {FOLDER}; cd {FOLDER}
        apt-get -qq -o DPkg::Lock::Timeout=100 install -y memcached gcc libc6-dev libssl-dev </dev/null
        printf %s {source} | gcc -O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover \\
          -x c - -o mcload -pthread -lssl -lcrypto
        for name in ours other; do
          openssl req -x509 -quiet -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=$name \\
            -addext subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.crt
        done""",
    )
    yield
    on("client1", f"rm -r {FOLDER}")


def against(server, script):
    """In namespaces of its own, which end with the script. `load` is mcload with its options first."""
    inner = f"""cd {FOLDER}; ip link set lo up; export ASAN_OPTIONS=detect_leaks=0
        memcached -u root -l 127.0.0.1 {server} & until ss -ltn | grep -q 11211; do sleep 0.05; done
        load() {{ ./mcload -s 0.5 "$@" 127.0.0.1 2>&1 || echo "status $?"; }}
        {script}"""
    return on(
        "client1", f"timeout -s KILL 60 unshare --net --pid --fork --kill-child bash -c {shlex.quote(inner)} </dev/null"
    )


TLS = "-Z -o ssl_chain_cert=ours.crt,ssl_key=ours.key"


def test_its_counts_are_those_of_the_server():
    stats = r"exec 3<>/dev/tcp/127.0.0.1/11211; printf 'stats\r\nquit\r\n' >&3; cat <&3"
    first, second, *lines = against("", f"load -k 500 -t 3 load; load -t 2 -c 5 -d 40 get; {stats}").splitlines()
    loaded, got = json.loads(first), json.loads(second)
    counters = dict(line.split()[1:3] for line in lines if line.startswith("STAT"))

    assert loaded["requests"] == int(counters["curr_items"]) == 500
    assert got["requests"] == int(counters["cmd_get"])
    assert got["hit_ratio"] == pytest.approx(100 * int(counters["get_hits"]) / got["requests"])
    # Only those that were under way at the end are left out of the rate.
    assert got["requests"] - 400 <= got["rate"] * 0.5 <= got["requests"]
    latency = got["latency"]
    assert 0 < latency["p50"] <= latency["p99"] <= latency["p999"] <= latency["max"]


@pytest.mark.parametrize(("server", "options"), [("", ""), (TLS, "-a ours.crt")], ids=["plain", "tls"])
def test_values_larger_than_a_sockets_buffers(server, options):
    common = f"load {options} -v 900000 -k 20 -d 20"
    got = json.loads(against(f"-m 512 {server}", f"{common} load >/dev/null; {common} -s 3 get"))
    assert got["hit_ratio"] == 100


@pytest.mark.parametrize(
    ("server", "script", "reason"),
    [
        (TLS, "load get", "if its port speaks TLS, give -a"),
        (TLS, "load -a other.crt get", "certificate verify failed"),
        ("-I 512k", "load -v 600000 set", "answered with error 0x3"),
        ("", "load -v 8 load >/dev/null; load -v 9 get", "a value has 8 bytes, not 9"),
        ("", "load -s 30 get >/dev/null & load -s 3 get", "is another client using it?"),
        ("", "server=$!; (sleep 2; kill -KILL $server) & load -s 30 get", "closed a connection"),
        ("", "load -t 1.5 get", "-t takes a whole number from 1 to 1024"),
    ],
)
def test_a_run_that_cannot_be_trusted_fails(server, script, reason):
    output = against(server, script)
    assert reason in output
    assert output.endswith("status 1")
    assert "rate" not in output
