/* The colours in which states are shown. */
#pragma once

#include "model/records.h"
#include "term/terminal.h"

enum style state_style_of_run(enum run_state state);
enum style state_style_of_task(enum task_state state);
