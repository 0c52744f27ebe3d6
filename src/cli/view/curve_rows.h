/* Prints `drover curves --json` and `--csv`, which have a row for each point. */
#pragma once

#include "coordinator/api_types/curves_reply.h"

/* Start with only `as_json` set. */
struct curve_rows {
    bool as_json;
    size_t count;
};

void curve_rows_print(struct curve_rows *rows, const struct task_curve *curve,
                      const struct metric_source *source);

/* Completes the output. Call it even if there was no curve. */
void curve_rows_end(const struct curve_rows *rows);
