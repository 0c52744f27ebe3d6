/* Draws curves as text. */
#pragma once

#include "term/terminal.h"

/* So many curves can be told apart. */
#define LINE_CHART_MAX_CURVES 6

struct line_chart_point {
    double step;  /* finite */
    double value; /* one that is not finite breaks the line, and is marked below the plot */
};

struct line_chart_curve {
    struct line_chart_point *points;
    size_t len;
};

struct line_chart {
    struct line_chart_curve
        curves[LINE_CHART_MAX_CURVES]; /* an earlier one is drawn over a later one */
    size_t len;
    const struct line_chart_point *best; /* a finite one of those points to mark, or NULL */
    const char *title;
    const char *step; /* the name of the horizontal axis */
    size_t columns;   /* in all */
    size_t rows;      /* of the plot itself; at least 4 */
    bool has_unicode;
    bool has_color;
};

/* Adds the title, the plot and its axes. The chart has at least one point. */
void line_chart_draw(const struct line_chart *chart, struct buf *out);

/* Each adds a symbol for the legend. */
void line_chart_add_key(const struct line_chart *chart, size_t curve, struct buf *out);
const char *line_chart_best_mark(const struct line_chart *chart);
