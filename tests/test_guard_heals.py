"""From a fault to a verified fix, with real processes and no LLM."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from guarding import TWO_SUSPECTS, guarded, is_alive, patched, python, service
from llm_server import completion
from support import ROOT, SOURCE, config_db, execute, free_port, in_namespaces, mount, need, picture, write

import diag

GOOD = "workers 4\ncolour red\n"
# As homed does, it survives a config store that it cannot read.
STORE_READER = """
import sqlite3, time
db = sqlite3.connect("etc/config.db")
while True:
    try:
        model = db.execute("SELECT value FROM config WHERE key = 'core.llm.sources.main.model'").fetchone()[0]
    except sqlite3.Error:
        model = ""
    print("[agent] text from qq → response (9ms)" if model else "[agent] process text error: agent: no LLM provider configured")
    open("working", "w").write(model)
    time.sleep(0.1)
"""
CLIENT = """
import time, urllib.request
while True:
    print("request done", urllib.request.urlopen({!r}, timeout=5).status)
    time.sleep(0.05)
"""


def case_of(incident):
    with diag.KnowledgeBase() as base:
        return base.show(incident["case"])


def test_nginx_is_healed_twice_and_other_edits_survive(tmp_path):
    port, conf = free_port(), tmp_path / "etc/nginx.conf"
    temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    good = f"daemon off;\npid nginx.pid;\nevents {{}}\nhttp {{\n{temporary}\naccess_log off;\nserver {{\nlisten 127.0.0.1:{port};\nreturn 200;\n}}\n}}\n"
    write(tmp_path / "etc", {"nginx.conf": good, "motd.txt": "hello\n"})
    nginx = [need("nginx"), "-p", tmp_path, "-e", "stderr", "-c", conf]
    with guarded(tmp_path, nginx, health_url=f"http://127.0.0.1:{port}/") as guard:
        status = guard.healthy()
        for source in ("rules", "kb"):
            kept = conf.read_text().replace("access_log off;", f"access_log off;\nmap $host ${source} {{}}")
            write(
                tmp_path / "etc",
                {"nginx.conf": kept.replace("return 200;", "return 200;\ngzipp on;"), "motd.txt": source},
            )
            os.kill(status.worker, signal.SIGKILL)  # its own workers still hold the port
            status = guard.healthy(status.runs + 2)
            repair = guard.incident(action="repair", source=source)
            assert (repair["cause"], repair["repair"]) == ("config.invalid", [f"put back 'gzipp' in {conf}"])
            assert (conf.read_text(), (tmp_path / "etc/motd.txt").read_text()) == (kept, source)
            assert (case_of(repair).status, case_of(repair).resolved_by) == ("resolved", "repair")
        assert (case_of(repair).worked, case_of(repair).failed) == (2, 1)  # it came back quickly


def test_redis_that_rewrites_its_config_with_a_taken_port(tmp_path):
    port, conf = free_port(), tmp_path / "etc/redis.conf"
    write(conf.parent, {conf.name: f"bind 127.0.0.1\nport {port}\nlogfile {tmp_path}/redis.log\nsave ''\n"})
    check = [need("redis-cli"), "-p", str(port), "ping"]
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        guarded(tmp_path, [need("redis-server"), conf], health_command=check, logs=["redis.log"]) as guard,
    ):
        guard.healthy()
        conf.write_text(conf.read_text().replace(f"port {port}", f"port {taken.getsockname()[1]}\nmaxclients 99"))
        os.kill(guard.status().worker, signal.SIGKILL)
        guard.healthy(3)
        assert [(one["cause"], one["branch"]) for one in guard.repairs()] == [("host.port_in_use", "restore_config")]
        assert f"port {port}\nmaxclients 99\n" in conf.read_text()


def test_new_file_is_moved_aside_and_can_come_back(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    code = "if os.path.exists('etc/extra.conf'): sys.exit('FATAL syntax error in etc/extra.conf line 1')"
    with guarded(tmp_path, service(code)) as guard:
        guard.healthy()
        write(tmp_path / "etc", {"extra.conf": "}{"})
        guard.crash()
        guard.healthy(3)
        repair = guard.incident(repair=[f"move aside {tmp_path}/etc/extra.conf"])
    assert os.listdir(tmp_path / "etc") == ["app.conf"]
    with diag.History() as history:
        assert history.undo(repair["group"], yes=True).ok
    assert (tmp_path / "etc/extra.conf").read_text() == "}{"


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("damage", ["header", "page", "gone"])
def test_damaged_store_under_a_worker_that_survives_it(tmp_path, damage, checked):
    db = config_db(write(tmp_path / "etc", {}) / "config.db", wal=True)
    good = picture(tmp_path / "etc")
    check = {"health_command": "test -s working"} if checked else {}
    with guarded(tmp_path, python(STORE_READER), **check) as guard:
        before = guard.healthy()
    db.write_bytes({"header": b"x" * 5000, "page": db.read_bytes()[:4096] + b"\xff" * 8192, "gone": b""}[damage])
    with guarded(tmp_path, python(STORE_READER), **check) as guard:
        after = guard.healthy(3)
        assert [one["cause"] for one in guard.repairs()] == [
            "config.db_missing" if damage == "gone" else "config.db_corrupt"
        ]
    assert picture(tmp_path / "etc") == good
    with diag.History() as history:
        assert history.delta(before.last_good, after.last_good).changes == []


def test_bad_llm_source_is_mended_under_the_running_worker(tmp_path):
    db = config_db(write(tmp_path / "etc", {}) / "config.db", SOURCE | {"core.theme": "dark"}, wal=True)
    with guarded(
        tmp_path, python(STORE_READER), health_command="test -s working", reload_command="echo $MAINPID > reloaded"
    ) as guard:
        worker = guard.healthy().worker
        execute(
            db,
            "UPDATE config SET value = iif(key = 'core.theme', 'light', '') WHERE key LIKE '%.model' OR key = 'core.theme'",
        )
        repair = guard.incident(action="repair")
        assert (
            guard.until(lambda _: guard.events("recovered")).worker
            == worker
            == int((tmp_path / "reloaded").read_text())
        )
        assert (repair["cause"], repair["repair"]) == (
            "config.source_invalid",
            [f"put back 'core.llm.sources.main.model' in {db}"],
        )
    assert (
        picture(tmp_path / "etc")["config.db"][1]
        == picture(config_db(write(tmp_path / "x", {}) / "c.db", SOURCE | {"core.theme": "light"}).parent)["c.db"][1]
    )
    assert SOURCE["core.llm.sources.main.api_key"] not in (tmp_path / "hook.jsonl").read_text() + guard.output()


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


def upstream():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    server.status = 200
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server


def name_server():
    """It says that every name is 127.0.0.1."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.53", 53))

    def serve():
        while True:
            query, peer = server.recvfrom(512)
            question = query[12 : query.index(b"\0", 12) + 5]
            answer = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1" if question[-3] == 1 else b""
            server.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([bool(answer), 0, 0, 0, 0]) + question + answer, peer)

    threading.Thread(target=serve, daemon=True).start()


def network_faults(top):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    files = {"hosts": "127.0.0.1 localhost\n", "nsswitch.conf": "hosts: files dns\n", "environment": "LANG=C\n"}
    etc = write(top / "own-etc", files | {name: open(f"/etc/{name}").read() for name in ("passwd", "group")})  # noqa: SIM115
    write(top, {"stub.conf": "nameserver 127.0.0.53\n"})
    (etc / "resolv.conf").symlink_to(top / "stub.conf")
    mount("--bind", etc, "/etc")
    name_server()
    url = f"http://llm.example.net:{upstream().server_port}/"
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    settings = {"watch": [], "system": {"network_paths": ["/etc/hosts", "/etc/resolv.conf", "/etc/environment"]}}
    client = python(f"print('using {url}')" + CLIENT.format(url))
    with guarded(top, client, popen={"env": env}, **settings) as guard:
        status = guard.healthy()
        write(etc, {"hosts": files["hosts"] + "127.0.0.9 llm.example.net\n10.0.0.7 printer\n"})
        status = guard.healthy(status.runs + 1)
        assert (etc / "hosts").read_text() == files["hosts"] + "10.0.0.7 printer\n"
        write(top, {"stub.conf": "nameserver 127.0.0.54\n"})
        guard.healthy(status.runs + 1)
        assert (etc / "resolv.conf").read_text() == "nameserver 127.0.0.53\n"
        assert (top / "stub.conf").read_text() == "nameserver 127.0.0.54\n"  # it is not watched
    # The guard itself is started on the bad proxy, as it would be after a boot.
    write(etc, {"environment": "LANG=C\nhttp_proxy=http://127.0.0.1:3128\n"})
    with guarded(top, client, popen={"env": env | {"http_proxy": "http://127.0.0.1:3128"}}, **settings) as guard:
        assert b"http_proxy" not in open(f"/proc/{guard.healthy().worker}/environ", "rb").read()  # noqa: SIM115
        assert (etc / "environment").read_text() == files["environment"]
        assert [one["cause"] for one in guard.repairs()] == ["network.hosts", "network.dns", "network.proxy"]


def test_hosts_resolver_and_proxy(tmp_path):
    in_namespaces(network_faults, tmp_path)


@pytest.mark.parametrize("kind", ["file", "socket", "url"])
def test_hang(tmp_path, kind):
    port = free_port()
    beats = {
        "file": "while True: open('beat', 'a').write('t'); time.sleep(0.05)",
        "socket": "s = socket.socket(socket.AF_UNIX); os.system('rm -f ipc'); s.bind('ipc'); s.listen()\n"
        'while True: c = s.accept()[0]; c.recv(9); c.send(b\'{"type":"ACK"}\\n\'); c.close()',
        "url": f"s = socket.create_server(('127.0.0.1', {port}))\n"
        "while True: c = s.accept()[0]; c.recv(999); c.send(b'HTTP/1.0 200 OK\\r\\n\\r\\n'); c.close()",
    }
    settings = {"file": {"heartbeat_file": "beat"}, "socket": {"heartbeat_socket": "ipc"}}.get(
        kind, {"health_url": f"http://127.0.0.1:{port}", "health_timeout": "500ms"}
    )
    write(tmp_path / "etc", {"app.conf": GOOD})
    with guarded(
        tmp_path,
        service(f"import socket\n{beats[kind]}"),
        heartbeat_interval="50ms",
        heartbeat_timeout="1s",
        **settings,
    ) as guard:
        hung = guard.healthy().worker
        write(tmp_path / "etc", {"app.conf": GOOD + "size 9\n"})
        os.kill(hung, signal.SIGSTOP)
        guard.healthy(2)
        assert [(one["cause"], one["action"]) for one in guard.events()] == [("process.hang", "restart")]
        assert not is_alive(hung) and "size 9" in (tmp_path / "etc/app.conf").read_text()
        assert case_of(guard.events()[0]).status == "open"  # a restart that works confirms nothing


def test_out_of_memory_after_its_limit_was_lowered(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD + "memory_mb 900\n"})
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, (int(settings['memory_mb']) << 20,) * 2); bytearray(99 << 20)"
    with guarded(tmp_path, service(code)) as guard:
        guard.healthy()
        write(tmp_path / "etc", {"app.conf": GOOD + "memory_mb 60\n"})
        guard.crash()
        guard.healthy(3)
        assert [one["cause"] for one in guard.repairs()] == ["process.oom"]
        assert "memory_mb 900" in (tmp_path / "etc/app.conf").read_text()


def kills_by_the_kernel(top):
    mount("-t", "tmpfs", "none", "/sys/fs/cgroup")
    write(top / "etc", {"app.conf": GOOD})
    counter = write(top.joinpath("/sys/fs/cgroup"), {"memory.events": "oom 3\noom_kill 3\n"}) / "memory.events"
    with guarded(top, service()) as guard:
        for run, count in ((1, 3), (2, 4)):
            worker = guard.healthy(run).worker
            counter.write_text(f"oom {count}\noom_kill {count}\n")
            os.kill(worker, signal.SIGKILL)
        guard.healthy(3)
        assert [(one["cause"], one["action"]) for one in guard.events()] == [
            ("process.killed", "restart"),
            ("process.oom", "restart"),
        ]


def test_cgroup_count_tells_an_oom_from_a_kill(tmp_path):
    in_namespaces(kills_by_the_kernel, tmp_path)


@pytest.mark.parametrize("survives", [True, False])
def test_upstream_outage_changes_nothing(tmp_path, survives):
    server = upstream()
    url = f"http://127.0.0.1:{server.server_port}/"
    patient = f"""
import time, urllib.request
while True:
    try: print("request done", urllib.request.urlopen({url!r}).status); open("working", "w").write("yes")
    except OSError as error: print("ERROR", error); open("working", "w")
    time.sleep(0.05)"""
    write(tmp_path / "etc", {"app.conf": GOOD})
    ladder = {
        "failback_command": "touch climbed",
        "last_resort": "reboot",
        "reboot_command": "touch climbed",
        "reboot_grace": 0,
    }
    ladder |= {"max_restarts": 1} | ({"health_command": "test -s working"} if survives else {})
    with guarded(tmp_path, python(patient if survives else CLIENT.format(url)), **ladder) as guard:
        before = guard.healthy()
        write(tmp_path / "etc", {"app.conf": GOOD + "size 9\n"})
        server.status = 503
        guard.until(lambda status: status.counters["waits"] >= 5)
        server.status = 200
        after = guard.until(lambda status: status.state == "healthy" and not status.counters["waits"])
        assert {(one["cause"], one["action"]) for one in guard.events()} == {("upstream.down", "wait")}
        assert (after.worker == before.worker) == survives
    assert "size 9" in (tmp_path / "etc/app.conf").read_text() and not (tmp_path / "climbed").exists()
    with diag.History() as history:
        assert history.groups() == []


def test_failed_repair_is_undone_and_not_tried_again(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    code = "if os.path.exists('cursed'): sys.exit('FATAL invalid configuration in etc/app.conf: colour is not allowed')"
    with guarded(tmp_path, service(code)) as guard:
        guard.healthy()
        write(tmp_path, {"etc/app.conf": (edited := "workers 5\ncolour blue\n"), "cursed": ""})
        guard.crash()
        guard.until(lambda status: status.runs >= 8)
        conf = tmp_path / "etc/app.conf"
        assert [one["repair"] for one in guard.repairs()] == [[f"put back 'colour' in {conf}"], [f"rewrite {conf}"]]
        assert conf.read_text() == edited and case_of(guard.repairs()[0]).status == "rejected"
    with diag.History() as history:
        assert [group.status for group in history.groups()] == ["undone", "undone"]


def test_repair_stays_when_another_fault_remains(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    with guarded(
        tmp_path, service("if os.path.exists('full'): sys.exit('FATAL write data: no space left on device')")
    ) as guard:
        guard.healthy()
        write(tmp_path, {"etc/app.conf": "workers many\ncolour red\n", "full": ""})
        guard.crash()
        assert "stays" in guard.incident(cause="host.disk_full", action="wait")["notes"][0]
        (tmp_path / "full").unlink()
        guard.healthy(4)
        assert (tmp_path / "etc/app.conf").read_text() == GOOD and case_of(guard.repairs()[0]).status == "open"


def test_what_is_not_watched_is_not_restored(tmp_path):
    write(tmp_path, {"etc/app.conf": GOOD, "other/x.conf": "a 1\n"})
    with diag.History() as history:
        history.snapshot(tmp_path / "etc", good=True)
    write(tmp_path, {"etc/app.conf": "workers many\n"})
    with guarded(tmp_path, service(), watch=["other"]) as guard:
        assert "not among the saved paths" in guard.incident(action="wait")["notes"][0]
    assert (tmp_path / "etc/app.conf").read_text() == "workers many\n"


@pytest.mark.parametrize(
    ("function", "call"),
    [("Plan.carry_out", 1), ("put", 1), ("put", 2), ("OperationLog.settle_group", 1), ("Repairs._states", 2)],
)
def test_guard_killed_in_the_middle_of_a_repair(tmp_path, function, call):
    files = {"app.conf": GOOD, "one.json": "{}", "two.json": "{}"}
    broken = files | {"one.json": "{", "two.json": "["}
    write(tmp_path / "etc", files)
    worker = service(
        "import json\ntry: [json.load(open(f'etc/{n}.json')) for n in ('one', 'two')]\nexcept ValueError: sys.exit('FATAL invalid configuration in etc/one.json or etc/two.json')"
    )
    with guarded(tmp_path, worker) as guard:
        guard.healthy()
    write(tmp_path / "etc", broken)
    dying = f"""
import diag.history.groups as groups
from diag.guard.repairs import Plan, Repairs
from diag.history.log import OperationLog
owner, _, name = {function!r}.rpartition(".")
owner, calls = globals()[owner or "groups"], []
real = getattr(owner, name)
def fatal(*arguments):
    calls.append(1)
    if len(calls) == {call}:
        os.kill(os.getppid(), 9), time.sleep(9)
    return real(*arguments)
setattr(owner, name, fatal)"""
    with guarded(tmp_path, worker, launcher=patched(dying)) as guard:
        assert guard.process.wait(30) == -9
    seen = 'cat etc/*.json >> seen; echo >> seen; exec "$@"'
    with guarded(tmp_path, ["sh", "-c", seen, "sh", *worker]) as guard:
        guard.healthy()
        finished = function == "Repairs._states"
        assert bool(guard.events("interrupted")) != finished
    assert (tmp_path / "seen").read_text().split() == (["{}{}"] if finished else ["{[", "{}{}"])
    with diag.History() as history, diag.KnowledgeBase() as base:
        assert [group.status for group in history.groups()] == ["done"] + ["undone"] * (not finished)
        assert [case.status for case in base.cases()] == ["resolved"]


def test_edit_is_promoted_only_by_a_start_or_a_reload_that_took_it(tmp_path):
    def good():
        with diag.History() as history:
            return [setting.new for change in history.delta("good").changes for setting in change.settings]

    write(tmp_path / "etc", {"app.conf": GOOD})
    code = """
def reload(*_):
    if "many" in open("etc/app.conf").read():
        print("ERROR invalid configuration in etc/app.conf: bad value 'many' for workers")
    print("request done\\n" * 20, end="")
signal.signal(signal.SIGHUP, reload)
open("etc/app.conf", "a").write("size 9\\n")"""
    with guarded(tmp_path, service(code)) as guard:
        first = guard.healthy()
        assert good() == ["9"]
        guard.process.send_signal(signal.SIGHUP)
        second = guard.until(lambda status: status.last_good != first.last_good)
        assert good() == []
        write(tmp_path / "etc", {"app.conf": "workers many\ncolour red\nsize 9\n"})
        guard.process.send_signal(signal.SIGHUP)
        third = guard.until(lambda status: status.not_good)
        assert (third.last_good, third.worker, good()) == (second.last_good, first.worker, ["many"])


@pytest.mark.parametrize("fault", ["store", "json", "check", "log"])
def test_staying_alive_is_not_good_enough(tmp_path, fault):
    files = {"store": {"config.db": "x" * 5000}, "json": {"a.json": "{"}}.get(fault, {})
    write(tmp_path / "etc", {"app.conf": GOOD} | files)
    code = "while True: print('ERROR connect to db:5432: connection refused'); time.sleep(0.1)" * (fault == "log")
    with guarded(
        tmp_path, service(code), health_command="false" if fault == "check" else "true", start_timeout=0
    ) as guard:
        assert guard.until(lambda status: status.not_good or status.runs > 2).last_good is None


def test_self_report_and_llm_check(tmp_path, llm):
    write(tmp_path / "etc", {"app.conf": GOOD})
    code = """
import json, socket
s = socket.socket(socket.AF_UNIX); os.system('rm -f ipc'); s.bind('ipc'); s.listen()
while True:
    c = s.accept()[0]; c.recv(9); c.send(json.dumps({"type": "ACK", "status": {"llm_ok": not os.path.exists("bad")}}).encode() + b"\\n")"""
    threading.Thread(target=llm.serve_forever, args=[0.01], daemon=True).start()
    check = {"base_url": f"http://127.0.0.1:{llm.server_port}/v1", "model": "m", "api_key": "${LLM_KEY}"}
    with guarded(tmp_path, service(code), heartbeat_socket="ipc", heartbeat_interval="50ms", health_llm=check) as guard:
        worker = guard.healthy().worker
        assert json.loads(llm.requests[0][2])["max_tokens"] == 1
        llm.status, llm.reply = 401, '{"error": "Incorrect API key provided: rescue-key-123456"}'
        assert "rescue-key" not in json.dumps(guard.incident(cause="upstream.auth", action="wait"))
        llm.status = 200
        assert guard.healthy().worker == worker
        write(tmp_path, {"bad": ""})
        assert "llm_ok" in guard.incident(action="restart")["how"]


def test_demo():
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], capture_output=True, text=True, timeout=120)
    assert done.stdout.endswith(
        "by rules and then by kb.\nThe config is now {'max_orders': 8, 'greeting': 'hello!!'}\n"
    ), done.stderr


def test_right_repair_stays_though_the_check_fails_for_another_reason(tmp_path):
    write(tmp_path, {"etc/app.conf": GOOD, "up": ""})
    with guarded(tmp_path, service(), health_command="test -e up", start_timeout="200ms") as guard:
        guard.healthy()
        write(tmp_path / "etc", {"app.conf": "workers many\ncolour blue\n"})
        guard.crash()
        (tmp_path / "up").unlink()
        guard.until(lambda status: status.runs > 4)
    assert (tmp_path / "etc/app.conf").read_text() == "workers 4\ncolour blue\n" and len(guard.repairs()) == 1


def test_fix_by_hand_under_a_failing_worker_is_tried_first(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    code = """
open("up", "w")
signal.signal(signal.SIGUSR1, lambda *_: (print("ERROR invalid configuration in etc/app.conf: bad value for workers"), os.unlink("up")))"""
    check = "test -e up || { [ -e failed ] && echo 'workers 8' > etc/app.conf; touch failed; false; }"
    with guarded(tmp_path, service(code), health_command=check) as guard:
        os.kill(guard.healthy().worker, signal.SIGUSR1)
        guard.healthy(2)
    assert (tmp_path / "etc/app.conf").read_text() == "workers 8\n" and not guard.repairs()


def test_error_that_health_followed_does_not_excuse_a_later_failure(tmp_path):
    write(tmp_path, {"etc/app.conf": GOOD})
    code = "open('up', 'w'); print('ERROR connect to db:5432: connection refused'); time.sleep(3); os.unlink('up')"
    with guarded(tmp_path, service(code), health_command="test -e up") as guard:
        assert guard.incident()["action"] == "restart"


def test_runner_up_is_tried_after_the_first_repair_is_undone(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD, "net.conf": "port 7001\n"})
    code = f"if settings['colour'] == 'blue': sys.exit({TWO_SUSPECTS!r})"
    with guarded(tmp_path, service(code)) as guard:
        guard.healthy()
        write(tmp_path / "etc", {"app.conf": "workers 4\ncolour blue\n", "net.conf": "port 7002\n"})
        guard.crash()
        guard.healthy(4)
        first, second = guard.repairs()
    assert (first["repair"], second["repair"]) == tuple([f"rewrite {tmp_path}/etc/{n}.conf"] for n in ("net", "app"))
    assert [(tmp_path / f"etc/{name}.conf").read_text() for name in ("app", "net")] == [GOOD, "port 7002\n"]
    assert (case_of(second).status, case_of(second).cause) == ("resolved", "config.invalid")


# While the file `sulk` exists, it complains of its config and fails its check.
SULKING = """
while True:
    if os.path.exists("sulk"):
        print("ERROR invalid configuration in etc/app.conf: bad value for colour")
    time.sleep(0.05)"""


def test_own_undo_is_not_taken_for_a_fix_by_hand(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    settings = {"health_command": "test ! -e sulk", "reload_command": "true", "start_timeout": 0}
    with guarded(tmp_path, service(SULKING), **settings) as guard:
        guard.healthy()
        write(tmp_path, {"etc/app.conf": "workers 5\ncolour blue\n"})
        time.sleep(0.05)
        write(tmp_path, {"sulk": ""})
        guard.until(lambda _: len(guard.events()) >= 2)
        assert [one["action"] for one in guard.events()[:2]] == ["repair", "repair"]


def test_live_repair_whose_reload_fails_is_followed_by_a_restart(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    settings = {"health_command": "test ! -e sulk", "reload_command": "rm sulk; echo password=hunter2-x9; exit 1"}
    with guarded(tmp_path, service(SULKING), **settings) as guard:
        guard.healthy()
        write(tmp_path, {"etc/app.conf": "workers 5\ncolour blue\n", "sulk": ""})
        guard.healthy(2)
        assert [case_of(one).status for one in guard.events()] == ["resolved"]
    assert "the reload failed" in guard.output() and "hunter2" not in guard.output()
    assert (tmp_path / "etc/app.conf").read_text() == "workers 5\ncolour red\n"


def test_worker_that_dies_before_its_reload_does_not_refute_the_repair(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    dying = """
from diag.guard.plans import Plan
real = Plan.carry_out
def late(*arguments):
    os.kill(diag.guard_status(config="guard.yaml").worker, 9), os.unlink("sulk"), time.sleep(0.1)
    real(*arguments)
Plan.carry_out = late"""
    settings = {"health_command": "test ! -e sulk", "reload_command": "touch reloaded"}
    with guarded(tmp_path, service(SULKING), launcher=patched(dying), **settings) as guard:
        guard.healthy()
        write(tmp_path, {"etc/app.conf": "workers 5\ncolour blue\n", "sulk": ""})
        guard.healthy(2)
        assert [(one["action"], case_of(one).status) for one in guard.events()] == [("repair", "resolved")]
    assert not (tmp_path / "reloaded").exists()


# It logs, beats and answers as homed does, and dies of an adapter that no rule knows.
HOMED = """
import json, os, socket, sys, time
log = open(f"data/log/homed_{time.time_ns()}.log", "w", buffering=1)
if "broken" in open("data/adapters/own.lua").read():
    log.write(time.strftime("%Y/%m/%d %H:%M:%S") + " main.go:9: [homed] FATAL widget 7 is upside down\\n")
    sys.exit(1)
os.chdir("data")
s = socket.socket(socket.AF_UNIX); os.system("rm -f worker.ipc"); s.bind("worker.ipc"); s.listen()
while True:
    c = s.accept()[0]; c.recv(9); c.send(b'{"type":"ACK","status":{"llm_ok":true}}\\n'); c.close()
    open("heartbeat", "a").write("t=1\\n")
"""


def test_data_folder_is_repaired_and_its_failback_gets_a_task(tmp_path, llm):
    llm.start().reply = completion('{"cause": "unknown"}')
    data = write(tmp_path / "data", {"adapters/own.lua": "return {}\n", "log/homed_0.log": "panic: long ago\n"})
    db = config_db(data / "config.db", wal=True)
    rescue = {"name": "spare", "base_url": f"http://127.0.0.1:{llm.server_port}/v1", "model": "m", "adapter": "openai"}
    settings = {
        "data": "data",
        "watch": ["data"],
        "heartbeat_interval": "50ms",
        "llm": {"sources": [rescue | {"api_key": "${LLM_KEY}"}]},
        "recovery": {"plugins": ["webui"]},
        "failback_command": "cp data/recovery/recovery_task.json task; echo 'return 1' > data/adapters/own.lua; exit 43",
    }
    with guarded(tmp_path, python(HOMED), **settings) as guard:
        guard.healthy()
        db.write_bytes(b"x" * 5000)
        guard.crash()
        status = guard.healthy(2)
        write(data, {"adapters/own.lua": "broken\n"})
        guard.crash()
        guard.healthy(status.runs + 2)
        failback = guard.incident(action="failback")
    assert [one["cause"] for one in guard.repairs()] == ["config.db_corrupt"]
    task = json.loads((tmp_path / "task").read_text())
    assert (task["plugins"], task["rescue_source"]) == (["webui"], rescue | {"api_key": "rescue-key-123456"})
    assert "upside down" in task["diagnosis"]["evidence"][0]["text"] and os.listdir(data / "recovery") == []
    assert "rescue-key" not in (tmp_path / "hook.jsonl").read_text() + guard.output()
    with diag.History() as history:
        assert f"{data}/adapters/own.lua" in [change.path for change in history.delta(failback["saved"]).changes]


def test_failback_that_changed_nothing_in_a_data_folder_confirms_nothing(tmp_path):
    config_db(write(tmp_path / "data", {"log/homed_0.log": "", "adapters/own.lua": ""}) / "config.db")
    worker = python(
        "import os, sys\nif not os.path.exists('well'): sys.exit('Segmentation fault in the frobnicator module')"
        + HOMED
    )
    settings = {"data": "data", "watch": ["data"], "heartbeat_interval": "50ms", "max_restarts": 1}
    failback = "touch well; echo {} > data/recovery/recovery_result.json; exit 43"
    with guarded(tmp_path, worker, failback_command=failback, **settings) as guard:
        guard.healthy(2)
        assert case_of(guard.incident(action="failback")).status == "open"


def test_fix_by_hand_before_the_first_check_is_tried_first(tmp_path):
    write(tmp_path / "etc", {"app.conf": GOOD})
    code = """
if settings["colour"] == "bleu":
    print("ERROR invalid configuration in etc/app.conf: bad value for colour")
    os.system("rm up; sed -i s/bleu/blue/ etc/app.conf")
else:
    open("up", "w")"""
    with guarded(
        tmp_path, service(code), health_command="test -e up", health_interval="500ms", start_timeout="1s"
    ) as guard:
        guard.healthy()
        write(tmp_path / "etc", {"app.conf": "workers 4\ncolour bleu\n"})
        guard.crash()
        guard.healthy(3)
    assert (tmp_path / "etc/app.conf").read_text() == "workers 4\ncolour blue\n" and not guard.repairs()
