/* The flight recorder: keeps the recent past in a buffer, and decides when to write a snapshot. */
#pragma once

#include "user/record/engines/engine.h"
#include "user/spec/storage_spec.h"
#include "user/transport/destination.h"

struct flight;

/* Gives the recorder its writer. Sets *flight even if it fails. */
int flight_begin(struct recorder *recorder, struct storage_spec *spec,
		 struct destination *destination, bool stores_sources, struct flight **flight);

/* Checks for signals and crashes, and takes a due snapshot. All events before `settled` are in. */
void flight_work(struct flight *flight, uint64_t settled);

/* After the last event: writes the snapshots that are left, and the last one to the destination. */
int flight_finish(struct flight *flight);
void flight_free(struct flight *flight);
