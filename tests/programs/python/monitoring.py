"""monitoring.py TOOL...: takes those of sys.monitoring's tools between two calls."""

import sys


def before():
    return len([])


def after():
    return len([])


def count(code, offset):
    starts.append(code.co_name)


starts = []
before()
monitoring = sys.monitoring
print([(monitoring.get_tool(tool), monitoring.get_events(tool)) for tool in range(6)])
for tool in map(int, sys.argv[1:]):
    monitoring.use_tool_id(tool, "own")
    print(monitoring.register_callback(tool, monitoring.events.PY_START, count))
    monitoring.set_events(tool, monitoring.events.PY_START)
after()
print(starts, monitoring._all_events())
