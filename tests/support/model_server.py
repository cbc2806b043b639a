"""An OpenAI-compatible server on loopback that gives the answers a test has scripted."""

import json
from collections import defaultdict, deque

from tests.support.http_server import HttpServer, reply

PATHS = ("/v1/chat/completions", "/v1/responses", "/v1/embeddings")
USAGE = {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30}


def says(content=None, *, calls=None, finish="stop", usage=USAGE, **extra_fields):
    message = {"role": "assistant", "content": content, "tool_calls": calls, **extra_fields}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return reply({"id": "chat-1", "object": "chat.completion", "choices": [choice], "usage": usage})


def tool_call(name, arguments="{}", id="call_0"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def refuses(status, message, code=None, **headers):
    return reply({"error": {"message": message, "code": code}}, status, **headers)


def embeds(*vectors):
    data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return reply({"object": "list", "data": data, "usage": {"prompt_tokens": 4, "total_tokens": 4}})


class ModelServer(HttpServer):
    """Each model has its own script, so tests that share a server can each use their own."""

    def __init__(self):
        super().__init__()
        self._scripts = defaultdict(deque)
        self.answer = self._next

    def script(self, model, *answers):
        """Answers in order, the last for ever. One may be a function of the body, async too."""
        self._scripts[model] = deque(answers)
        self.requests[:] = [each for each in self.requests if each.json["model"] != model]

    def asked(self, model):
        """The bodies of the requests since the model's script was set."""
        return [each.json for each in self.requests if each.json["model"] == model]

    def table(self, name, more=""):
        """`[models.NAME]` for reach.toml, with `more` lines."""
        return f'[models.{name}]\nbase_url = "{self.url}/v1"\nmodel = {json.dumps(name)}\n{more}\n'

    def _next(self, request):
        script = self._scripts[request.json["model"]]
        if not script or request.target not in PATHS:
            return refuses(404, "no such model", "model_not_found")
        answer = script.popleft() if len(script) > 1 else script[0]
        return answer(request.json) if callable(answer) else answer
