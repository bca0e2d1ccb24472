"""The part of a schema registry's REST API that a consumer uses, on loopback."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro


class Registry:
    def __init__(self):
        self.answers, self.asked, self.is_down = {}, [], False
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.asked.append((self.path, self.headers["Authorization"]))
                unknown = {"error_code": 40403, "message": "Schema not found"}
                self.send_response(503 if registry.is_down else 200 if self.path in registry.answers else 404)
                self.end_headers()
                self.wfile.write(json.dumps(registry.answers.get(self.path, unknown)).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, schema, **more):
        self.answers[path] = {"schema": json.dumps(schema), **more}


def avro_bytes(schema, record):
    fastavro.schemaless_writer(body := io.BytesIO(), schema, record)
    return body.getvalue()


def framed(number, body):
    return b"\0" + number.to_bytes(4) + body
