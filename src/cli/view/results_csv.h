#pragma once

#include "client/results/ranking.h"

/* Prints a row for each task, in task order. */
MUST_CHECK int results_print_csv(struct ranking *ranking, struct error *err);
