import html
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from planted import plant
from support import need, run_json, write


def test_page_in_a_browser_shows_log_text_as_text_and_asks_for_nothing(tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    server = HTTPServer(("127.0.0.1", 0), Recorder)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    markup = f'</pre><img src="http://127.0.0.1:{server.server_port}/x"><script>document.title="ran"</script>'
    planted = plant(tmp_path / "logs", "web1", 60, 80)
    write(tmp_path / "logs", {'"><b id=x>/app/a.log': f"2026-01-03 13:00:00 FATAL {markup}\n"})
    page = tmp_path / "report.html"
    report = run_json("analyze", tmp_path / "logs", "--path-pattern", "{host}/{service}/*", "--html", page)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = [need("chromium"), *flags.split(), offline, f"--user-data-dir={tmp_path}/profile", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=90, check=True).stdout
    server.shutdown()
    assert dom.count('<details class="problem"') == len(report["groups"])
    assert len(re.findall(r'<div class="bars', dom)) == len({*planted, "unknown"})
    assert markup in html.unescape(dom) and not re.search("<(?:img|script|b) ?[ >]", dom)
    assert "<title>diag: " in dom and requests == []
