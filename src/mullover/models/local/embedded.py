"""A script that replaces `llama-server`, using the llama.cpp in the xllamacpp wheel."""

import argparse
import os
import threading

import psutil


def serve() -> None:
    import xllamacpp

    parser = argparse.ArgumentParser()
    for flag in ("--model", "--host", "--slot-save-path"):
        parser.add_argument(flag, required=True)
    for flag in ("--port", "--ctx-size", "--parallel", "--batch-size", "--cache-ram"):
        parser.add_argument(flag, required=True, type=int)
    args = parser.parse_args()

    params = xllamacpp.CommonParams()
    params.model.path = args.model
    params.hostnames = [args.host]
    params.port = args.port
    params.api_keys = [os.environ["LLAMA_API_KEY"]]
    params.slot_save_path = args.slot_save_path + os.sep
    params.n_ctx = args.ctx_size
    params.n_parallel = args.parallel
    params.n_batch = args.batch_size
    params.cache_ram_mib = args.cache_ram
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _cores()
    _server = xllamacpp.Server(params)  # It serves from its own threads while it is referred to.
    threading.Event().wait()


def _cores() -> int:
    """Count the usable physical cores. More threads than that only wait for each other."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        return min(cores, len(os.sched_getaffinity(0)))
    return cores


if __name__ == "__main__":
    serve()
