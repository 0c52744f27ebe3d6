/* The columns of a run's results, and those results as CSV. */
#pragma once

#include "cli/mixture.h"

/* The names of a run's parameters and metrics, as keys, in the order in which they first came.
 * Each one's value is its place in that order. */
struct columns {
    json_t *params;
    json_t *metrics;
    bool has_items;
    struct mixture mixture;
};

/* Fills zeroed columns, which need freeing even after an error. */
MUST_CHECK int columns_find(struct client *client, struct columns *columns, struct error *err);

MUST_CHECK int columns_print_csv(struct client *client, struct columns *columns, struct error *err);

void columns_free(struct columns *columns);
DEFINE_AUTO_STRUCT(struct columns, columns_free)
