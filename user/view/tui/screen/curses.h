/* Includes ncurses, but keeps the COLOR_ names of colors.h. */
#pragma once

#pragma push_macro("COLOR_RED")
#undef COLOR_RED
#pragma push_macro("COLOR_GREEN")
#undef COLOR_GREEN
#pragma push_macro("COLOR_YELLOW")
#undef COLOR_YELLOW
#pragma push_macro("COLOR_BLUE")
#undef COLOR_BLUE
#pragma push_macro("COLOR_MAGENTA")
#undef COLOR_MAGENTA
#pragma push_macro("COLOR_CYAN")
#undef COLOR_CYAN

#define NCURSES_WIDECHAR 1
#include <curses.h>

#pragma pop_macro("COLOR_RED")
#pragma pop_macro("COLOR_GREEN")
#pragma pop_macro("COLOR_YELLOW")
#pragma pop_macro("COLOR_BLUE")
#pragma pop_macro("COLOR_MAGENTA")
#pragma pop_macro("COLOR_CYAN")
