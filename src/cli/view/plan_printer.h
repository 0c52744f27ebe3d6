/* Prints the text of `drover plan`: what the run is, and the commands of its first tasks. */
#pragma once

#include "client/submit/dry_run_plan.h"

void plan_printer_print(const struct spec *spec, const struct plan *plan);
