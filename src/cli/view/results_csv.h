/* Prints `drover results --csv`. */
#pragma once

#include "client/results/ranking.h"

/* Prints a header, and then a row for each task in task order. */
MUST_CHECK int results_csv_print(struct ranking *ranking, struct error *err);
