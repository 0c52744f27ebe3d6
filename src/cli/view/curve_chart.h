/* The forms in which `curves` prints. Each takes curves as the "curves" call gives them. */
#pragma once

#include "client/results/ranking.h"

/* Prints points as JSON or CSV. One with only `as_json` set is ready. */
struct curve_rows {
    bool as_json;
    size_t count;
};

void curve_rows_add(struct curve_rows *rows, const json_t *curve, const json_t *source);
void curve_rows_end(const struct curve_rows *rows);

struct drawing {
    const struct ranking *ranking;
    const char *metric;
    bool is_ranked;    /* the tasks' values are of this metric */
    json_t *answer;    /* any of the call's */
    json_t *curves;    /* LINE_CHART_MOST_CURVES at most, none empty */
    json_t *tasks;     /* the task of each */
    int64_t best_task; /* or 0 */
};

/* Adds the chart, its legend and where the metric was read. */
void curves_draw(const struct drawing *drawing, struct buf *out);
