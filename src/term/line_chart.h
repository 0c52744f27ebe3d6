/* Draws a line chart as text, with braille dots where the terminal allows. */
#pragma once

#include "term/terminal.h"

/* Only this many curves have distinct colours and markers. */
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
    /* An earlier curve is drawn over a later one. */
    struct line_chart_curve curves[LINE_CHART_MAX_CURVES];
    size_t len;
    const struct line_chart_point *best; /* a finite point of the curves to mark, or NULL */
    const char *title;
    const char *step; /* the name of the horizontal axis */
    size_t columns;   /* the whole chart's width */
    size_t rows;      /* the height of the plot area; at least 4 */
    bool has_unicode;
    bool has_color;
};

/* Adds the title, the plot and its axes. The chart must have at least one point. */
void line_chart_draw(const struct line_chart *chart, struct buf *out);

/* Adds a curve's symbol, for a legend. */
void line_chart_add_key(const struct line_chart *chart, size_t curve, struct buf *out);

/* Returns the symbol that marks the best point. */
const char *line_chart_best_mark(const struct line_chart *chart);
