"""Plain servers around torchaudio and jiwer, as people write them: python peers.py fastapi|mosec-align|mosec-wer PORT

It runs in the environment of `make bench`.
"""

import base64
import sys
from typing import Any

import jiwer
import torch
import torchaudio.functional as F

torch.set_num_threads(1)

Json = dict[str, Any]


def align(body: Json) -> Json:
    given = body["emissions"]
    scores = torch.frombuffer(bytearray(base64.b64decode(given["data"])), dtype=torch.float32).view(1, *given["shape"])
    path, scores = F.forced_align(scores.log_softmax(-1), torch.tensor([body["targets"]]))
    spans = F.merge_tokens(path[0], scores[0].exp())
    tokens = [{"id": s.token, "start_frame": s.start, "end_frame": s.end, "confidence": s.score} for s in spans]
    return {"score": scores.sum().item(), "tokens": tokens}


def wer(body: Json) -> Json:
    found = jiwer.process_words(body["reference"], body["hypothesis"])
    return {
        "error_rate": found.wer,
        **{n: getattr(found, n) for n in ("hits", "substitutions", "deletions", "insertions")},
    }


def serve_fastapi(port: int) -> None:
    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import JSONResponse

    app = FastAPI()

    @app.post("/v1/align")
    async def post_align(body: Json) -> JSONResponse:
        return JSONResponse(align(body))

    @app.post("/v1/wer")
    async def post_wer(body: Json) -> JSONResponse:
        return JSONResponse(wer(body))

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, log_level="warning")


if __name__ != "__main__" or sys.argv[1] != "fastapi":
    import mosec

    class Align(mosec.Worker):
        def forward(self, batch: list[Json]) -> list[Json]:
            return [align(body) for body in batch]

    class Wer(mosec.Worker):
        def forward(self, batch: list[Json]) -> list[Json]:
            return [wer(body) for body in batch]


if __name__ == "__main__":
    kind, port = sys.argv[1:3]
    if kind == "fastapi":
        serve_fastapi(int(port))
    else:
        sys.argv[1:] = ["--address", "127.0.0.1", "--port", port, "--timeout", "30000", "--log-level", "error"]
        server, job = mosec.Server(), kind.removeprefix("mosec-")
        server.append_worker(
            {"align": Align, "wer": Wer}[job], 2, max_batch_size=16, max_wait_time=1, route=f"/v1/{job}"
        )
        server.run()
