"""Each function that the command line names is a scenario."""

import asyncio
import cProfile
import ctypes
import json
import multiprocessing
import os
import sys
import threading
import weakref

import neighbour


class K:
    def m(self):
        return os.getpid()


def leaf(*arguments):
    pass


def names():
    def inner():
        pass

    K().m()
    json.dumps(None)
    len("")
    [].append(1)
    inner()
    neighbour.helper()
    sorted([1], key=leaf)


def count(n):
    yield from range(n)


def generators():
    for _ in count(2):
        leaf()


async def task():
    await asyncio.sleep(0)
    leaf()


def coroutines():
    asyncio.run(task())


def fail():
    raise ValueError


def relay():
    try:
        fail()
    finally:
        leaf()


def exceptions():
    try:
        relay()
    except ValueError:
        try:
            divmod(1, 0)
        except ZeroDivisionError:
            leaf()


def worker(n):
    for _ in range(n):
        leaf()


def threads():
    started = [threading.Thread(target=worker, args=(100,)) for _ in range(8)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def foreign_thread():
    start = ctypes.CFUNCTYPE(None, ctypes.c_int)(worker)
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    libc.pthread_create(ctypes.byref(thread), None, start, 3)
    libc.pthread_join(thread, None)


def audited_foreign_thread():
    def refuse(event, _):
        if event == "sys.setprofile":
            print("asked")
            raise RuntimeError

    sys.addaudithook(refuse)
    foreign_thread()


def processes():
    for method in "fork", "spawn", "forkserver":
        process = multiprocessing.get_context(method).Process(target=worker, args=(10,))
        process.start()
        process.join()


def take(a, b=None, *rest, c=2.5, **others):
    return a


def values():
    take(-7, "é\n", c=True)
    take("x" * 200, K())
    take(1 << 70)


def release(thing):
    alive = weakref.ref(thing)
    del thing
    print(alive() is None)


def lifetimes():
    things = [K()]
    release(things.pop())


def profiled():
    leaf()
    profile = cProfile.Profile()
    profile.runcall(worker, 5)
    print([entry.callcount for entry in profile.getstats() if entry.code is leaf.__code__])
    events = []
    sys.setprofile(lambda frame, event, argument: events.append((event, frame.f_code.co_name)))
    K().m()
    sys.setprofile(None)
    print(events, sys.getprofile())
    afterwards()


def afterwards():
    pass


def profiled_in_thread():
    thread = threading.Thread(target=profiled)
    thread.start()
    thread.join()


def callback():
    leaf()


def native():
    import extension
    extension.twice(callback)
    leaf()


def tail_calls():
    library = ctypes.PyDLL("./extension.so")
    leap, hop = library.leap, library.hop
    leap(1)
    leaf()
    hop(2)
    leaf()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
