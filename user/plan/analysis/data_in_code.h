/*
 * Finds the bytes of code sections that the program reads: tables, templates that it copies, and
 * data behind calls. A probe or a patch there would change what it reads.
 */
#pragma once

#include "user/plan/analysis/graph_builder.h"

/* Follows the code addresses that instructions hold, and lists the ranges that are read. */
void data_in_code_find(struct graph_builder *builder);

/* Call once fragments are known: ends each range where code resumes, and sets FACT_HOLDS_DATA. */
void data_in_code_settle(struct graph_builder *builder);
