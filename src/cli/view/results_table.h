/* Prints the table of `drover results`, and chooses which metrics fit in it. */
#pragma once

#include "client/results/ranking.h"

/* Prints a row for each task, best first. It also adds each task to `importance`, which may be
 * NULL. */
MUST_CHECK int results_table_print(struct ranking *ranking, struct importance *importance,
                                   struct error *err);
