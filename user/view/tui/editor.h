#pragma once

#include "user/view/tui/browser.h"

/* Runs $EDITOR on the line where a function is defined, or says why it cannot. */
void editor_open(struct browser *browser, uint32_t function);
