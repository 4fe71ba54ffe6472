/* Names the files and peers that the BPF programs describe. */
#pragma once

#include "bpf/abi.h"
#include "user/store/event_values/waits.h"

/* The texts are the catalog's. The name is NULL if there is no file. */
struct wait_file file_name_of(struct catalog *catalog, const struct file_description *file);
