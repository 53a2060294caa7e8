import json
import os
import re
import subprocess
import sys
import threading
import urllib.request
from queue import Queue

import openai
from prometheus_client.parser import text_string_to_metric_families


class Served:
    """`moot serve` as a process of its own, on a free port."""

    def __init__(self, arguments, key):
        quick = "import moot.serve.server as r; r.KEEP_ALIVE_SECONDS = 0.05; "
        quick += "import moot.models.retrying as r; r.RETRY_WAITS = (0.001,); "
        command = [sys.executable, "-c", quick + "import moot.cli; moot.cli.main()", "serve"]
        self.process = subprocess.Popen(
            [*command, *map(str, arguments), "--port", "0"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"MOOT_API_KEY": key},
        )
        self._lines = Queue()
        self._reader = threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)])
        self._reader.start()
        said = ""
        while not (url := re.search(r"Serving at (\S+)", said)):
            line = self.process.stderr.readline()
            assert line, said
            said += line
        self.url, self.notices = url[1], said
        self.client = openai.OpenAI(base_url=self.url, api_key=key or "none", timeout=60)

    def chat(self, model, content="What is 2 + 2?", **options):
        messages = [{"role": "user", "content": content}]
        return self.client.chat.completions.create(
            **{"model": model, "messages": messages} | options
        )

    def logged(self):
        """The next line of the request log."""
        return json.loads(self._lines.get(timeout=30))

    def metrics(self):
        """Every sample's value, by its name and its labels' values in the order of their names."""
        headers = {"Authorization": f"Bearer {self.client.api_key}"}
        request = urllib.request.Request(self.url.replace("/v1", "/metrics"), headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            families = text_string_to_metric_families(response.read().decode())
        samples = (sample for family in families for sample in family.samples)
        return {(s.name, *(s.labels[name] for name in sorted(s.labels))): s.value for s in samples}

    def close(self):
        self.client.close()
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stdout.close()
        self.process.stderr.close()
