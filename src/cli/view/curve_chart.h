/* Draws the chart of `drover curves`, with its legend. */
#pragma once

#include "client/results/ranking.h"
#include "term/line_chart.h"

/* Start with `ranking`, `metric` and `is_ranked` set, and the rest zeroed. */
struct curve_chart {
    const struct ranking *ranking;
    const char *metric;
    bool is_ranked;            /* the tasks' values are of this metric */
    struct curves_reply reply; /* any reply about this metric, for its step and its source */
    struct line_chart_curve curves[LINE_CHART_MAX_CURVES];
    int64_t task_ids[LINE_CHART_MAX_CURVES];
    struct task_row tasks[LINE_CHART_MAX_CURVES]; /* set by the caller, owned by the chart */
    size_t len;
    int64_t best_task; /* 0 unless the best task is among them */
};

/* Copies a curve that has at least one point. The chart must have room for it. */
void curve_chart_add_curve(struct curve_chart *chart, const struct task_curve *curve);

/* Adds the chart, its legend, and where the metric was read. */
void curve_chart_draw(const struct curve_chart *chart, struct buf *out);

void curve_chart_free(struct curve_chart *chart);
DEFINE_AUTO_STRUCT(struct curve_chart, curve_chart_free)
