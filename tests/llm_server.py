"""A loopback server that answers as an OpenAI-compatible one does."""

import json
import time
from http.server import BaseHTTPRequestHandler


def completion(content):
    return json.dumps({"choices": [{"message": {"content": content}}], "usage": {"total_tokens": 321}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.send_response(server.status)
        self.end_headers()
        for _ in range(server.drips):
            time.sleep(0.1)
            self.wfile.write(b" ")
        self.wfile.write(server.reply.encode())

    def log_message(self, *_):
        pass
