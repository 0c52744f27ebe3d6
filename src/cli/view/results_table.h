#pragma once

#include "client/results/ranking.h"

/* Prints a row for each task, best first. Each is also given to `importance`, unless that is NULL.
 */
MUST_CHECK int results_print_table(struct ranking *ranking, struct importance *importance,
                                   struct error *err);
