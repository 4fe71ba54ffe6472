/* The flight recorder: keeps the recent past in a ring, and decides when to write it out. */
#pragma once

#include "user/record/engines/engine.h"
#include "user/spec/storage_spec.h"
#include "user/transport/destination.h"

struct flight;

/* Gives the recorder its writer. Sets *flight even if it fails. */
int flight_begin(struct recorder *recorder, struct storage_spec *spec,
		 struct destination *destination, bool stores_sources, struct flight **flight);

/* Sees to signals, crashes and the snapshots that are due. All before `settled` has been put. */
void flight_work(struct flight *flight, uint64_t settled);

/* After the last event: writes the snapshots that are left, and the last one to the destination. */
int flight_land(struct flight *flight);
void flight_free(struct flight *flight);
