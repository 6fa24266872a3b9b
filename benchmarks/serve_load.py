"""Load a running `recbole-poi serve` at a steady rate, through reloads and bad requests.

A request's latency counts from when it was due, so a stall is not hidden by the waiting.
"""

import argparse
import asyncio
import json
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

_BAD = [({"user": "nobody"}, 404), ({"top": 0}, 422), ({"radius_km": 1}, 400)]
_SHARE_BAD = 0.02
_CONNECTIONS = 16


async def post(connection, body):
    reader, writer = connection
    content = json.dumps(body).encode()
    head = "POST /recommend HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
    headers = (await reader.readuntil(b"\r\n\r\n")).lower()
    await reader.readexactly(int(headers.split(b"content-length: ")[1].split()[0]))
    return int(headers.split()[1])


def megabytes(process):
    listed = subprocess.check_output(["ps", "-o", "rss=", "-p", process, "--ppid", process])
    return sum(map(int, listed.split())) // 1024


async def replace_now_and_then(args):
    """Put a fresh copy in the folder's place, which the server takes up as a new run."""
    while True:
        await asyncio.sleep(args.reload_seconds)
        print(f"{megabytes(args.process)} MB", flush=True)
        draft, old = (args.folder.with_name(f"{args.folder.name}.{n}") for n in ("new", "old"))
        await asyncio.to_thread(shutil.copytree, args.folder, draft)
        args.folder.rename(old)
        draft.rename(args.folder)
        await asyncio.to_thread(shutil.rmtree, old)


async def main(args):
    users = pd.read_parquet(args.folder / "checkins.parquet")["user_id"].unique().tolist()
    idle = asyncio.Queue()
    for _ in range(_CONNECTIONS):
        idle.put_nowait(await asyncio.open_connection("127.0.0.1", args.port))
    latencies, outcomes = [], Counter()

    async def ask(due):
        is_bad = random.random() < _SHARE_BAD
        body, expected = random.choice(_BAD) if is_bad else ({"user": random.choice(users)}, 200)
        connection = await idle.get()
        outcomes["as expected" if await post(connection, body) == expected else "wrong"] += 1
        latencies.append(time.perf_counter() - due)
        idle.put_nowait(connection)

    replacing, start = asyncio.create_task(replace_now_and_then(args)), time.perf_counter()
    async with asyncio.TaskGroup() as requests:
        for number in range(args.rate * args.seconds):
            due = start + number / args.rate
            await asyncio.sleep(max(due - time.perf_counter(), 0))
            requests.create_task(ask(due))
    replacing.cancel()
    median, p99, worst = 1000 * np.quantile(latencies, [0.5, 0.99, 1])
    print(f"{len(latencies) / (time.perf_counter() - start):.0f} requests/s, {dict(outcomes)}")
    print(f"median {median:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the served folder, which is replaced by copies")
    parser.add_argument("process", help="the server's process id")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--rate", type=int, default=300)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--reload_seconds", type=int, default=120)
    asyncio.run(main(parser.parse_args()))
