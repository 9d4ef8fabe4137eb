"""The child process that serves a GGUF file with llama.cpp."""

import os

import xllamacpp

from skillvigil.llm.local.parent_pipe import ParentPipe

CONTEXT_TOKENS = 8192
_MAX_THREADS = 8  # beyond that, memory bandwidth is the limit


def main() -> None:
    parent = ParentPipe()
    params = xllamacpp.CommonParams()
    params.model.path = parent.request["weights"]
    params.api_keys = [parent.request["key"]]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.ui = params.endpoint_slots = False
    params.n_ctx = CONTEXT_TOKENS
    params.ctx_shift = False  # an overflow is an error, never a silent cut
    params.n_gpu_layers = 0
    params.cache_ram_mib = 1024  # keeps the agent's prompt cached while the judge uses the model
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(cores or 1, _MAX_THREADS)
    params.verbosity = 1
    server = xllamacpp.Server(params)
    parent.answer(url=server.listening_address)


if __name__ == "__main__":
    main()
