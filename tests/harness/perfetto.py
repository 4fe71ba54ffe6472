"""Reads a Perfetto trace through protoc, and checks the rules of its packet sequences."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from harness.commands import run

SCHEMA = Path(__file__).with_suffix(".proto")
MONOTONIC, STATE_CLEARED, NEEDS_STATE = 3, 1, 2


class Message(defaultdict):
    """Lists of values by field. As an attribute, a field gives its only value, or None."""

    def __init__(self):
        super().__init__(list)

    def __getattr__(self, name):
        assert len(self[name]) <= 1
        return self[name][0] if self[name] else None


def decode(path):
    with open(path, "rb") as file:
        text = run("protoc --decode=Trace -I", SCHEMA.parent, SCHEMA, stdin=file).output
    stack = [Message()]
    for line in map(str.strip, text.splitlines()):
        assert not line[0].isdigit(), f"a field that the schema lacks: {line}"
        name, _, value = line.partition(": ")
        if line == "}":
            stack.pop()
        elif not value:
            stack[-1][line.split()[0]].append(Message())
            stack.append(stack[-1][line.split()[0]][-1])
        elif value[0] == '"':
            stack[-1][name].append(ast.literal_eval("b" + value).decode())
        else:
            stack[-1][name].append(int(value) if value.isdigit() else value)
    return stack[0]["packet"]


@dataclass
class Slice:
    track: int
    name: str
    start: int
    callers: list
    end: int = None
    in_callees: int = 0
    categories: list = field(default_factory=list)
    notes: dict = field(default_factory=dict)
    flows_out: list = field(default_factory=list)
    flows_in: list = field(default_factory=list)


class Sequence:
    def __init__(self, packet):
        defaults, snapshot = packet.trace_packet_defaults, packet.clock_snapshot
        clocks = {clock.clock_id: clock for clock in snapshot["clocks"]}
        own = clocks[defaults.timestamp_clock_id]
        assert packet.sequence_flags == STATE_CLEARED and snapshot.primary_trace_clock == MONOTONIC
        assert 64 <= own.clock_id < 128 and own.is_incremental == "true"
        self.time = clocks[MONOTONIC].timestamp
        self.track = defaults.track_event_defaults.track_uuid
        self.interned = {}

    def text(self, packet, table, iid):
        assert packet.sequence_flags == NEEDS_STATE
        return self.interned[table, iid]


class PerfettoTrace:
    def __init__(self, path):
        self.tracks, self.slices, self.instants = {}, [], []
        self.stacks, sequences = defaultdict(list), {}
        for packet in decode(path):
            number = packet.trusted_packet_sequence_id
            if number not in sequences:
                sequences[number] = Sequence(packet)
            for table, entries in (packet.interned_data or {}).items():
                for entry in entries:
                    assert entry.iid and (table, entry.iid) not in sequences[number].interned
                    sequences[number].interned[table, entry.iid] = entry.name
            if packet.track_descriptor:
                self.tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            if packet.track_event:
                self.take(sequences[number], packet, packet.track_event)
        assert not any(self.stacks.values()), "a slice never ends"

    def take(self, sequence, packet, event):
        sequence.time += packet.timestamp
        track = event.track_uuid or sequence.track
        stack = self.stacks[track]
        assert track in self.tracks
        if event.type == "TYPE_SLICE_END":
            item = stack.pop()
            item.end = sequence.time
            if stack:
                stack[-1].in_callees += item.end - item.start
        else:
            name = event.name or sequence.text(packet, "event_names", event.name_iid)
            item = Slice(track, name, sequence.time, [caller.name for caller in stack])
            (self.instants if event.type == "TYPE_INSTANT" else self.slices).append(item)
            stack += [item] * (event.type == "TYPE_SLICE_BEGIN")
        item.flows_out += event["flow_ids"]
        item.flows_in += event["terminating_flow_ids"]
        item.categories += [sequence.text(packet, "event_categories", iid)
                            for iid in event["category_iids"]]
        for note in event["debug_annotations"]:
            key = sequence.text(packet, "debug_annotation_names", note.name_iid)
            item.notes[key] = note.string_value

    def named(self, name):
        return [item for item in self.slices if item.name == name]

    def report(self):
        """For each function, its total time, self time and calls."""
        rows = defaultdict(lambda: (0, 0, 0))
        for item in self.slices:
            if self.tracks[item.track].thread:
                length, (total, own, calls) = item.end - item.start, rows[item.name]
                rows[item.name] = (total + length * (item.name not in item.callers),
                                   own + length - item.in_callees,
                                   calls + ("start" not in item.notes))
        return dict(rows)
