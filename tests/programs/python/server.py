"""Works once for each line of its input, in a thread that it has had from the start."""

import json
import sys
import threading

import neighbour


def count():
    yield 1


def fail():
    raise ValueError


def handle():
    neighbour.helper()
    json.dumps(list(count()))
    try:
        fail()
    except ValueError:
        pass


def serve():
    print("ready", flush=True)
    while sys.stdin.buffer.readline():
        handle()
        print("done", flush=True)


thread = threading.Thread(target=serve)
thread.start()
thread.join()
