#include "term/line_chart.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define MIN_WIDTH 8
#define ROWS_PER_LABEL 3
#define COLUMNS_PER_TICK 12

/* A maximum this far above the median would flatten the rest on a linear scale. */
#define LOG_RATIO 20

#define BRAILLE_BLANK 0x2800
#define BRAILLE_COLUMNS 2
#define BRAILLE_ROWS 4

static const enum style colors[LINE_CHART_MAX_CURVES] = { STYLE_GREEN,  STYLE_CYAN, STYLE_MAGENTA,
                                                          STYLE_YELLOW, STYLE_BLUE, STYLE_RED };
static const char *const markers[LINE_CHART_MAX_CURVES] = { "*", "o", "+", "x", "#", "=" };

/* Braille dots are finer than markers, but only colour tells their curves apart. */
static bool uses_braille(const struct line_chart *chart)
{
    return chart->has_unicode && (chart->has_color || chart->len == 1);
}

void line_chart_add_key(const struct line_chart *chart, size_t curve, struct buf *out)
{
    terminal_add(out, colors[curve], "%s", uses_braille(chart) ? "━━" : markers[curve]);
}

const char *line_chart_best_mark(const struct line_chart *chart)
{
    return chart->has_unicode ? "◆" : "@";
}

struct axis_scale {
    double low;
    double high;
    bool is_log;
};

/* Halving keeps the span between any two finite values finite. */
static double transform(const struct axis_scale *scale, double value)
{
    return scale->is_log ? log(value) : value / 2;
}

/* Maps a value to an index from 0 to `count` - 1. */
static size_t scale_index(const struct axis_scale *scale, double value, size_t count)
{
    double low = transform(scale, scale->low);
    double span = transform(scale, scale->high) - low;
    double share = span > 0 ? (transform(scale, value) - low) / span : 0.5;
    return (size_t)lround(fmin(fmax(share, 0), 1) * (double)(count - 1));
}

static double scale_value(const struct axis_scale *scale, double share)
{
    double mixed =
        (1 - share) * transform(scale, scale->low) + share * transform(scale, scale->high);
    return fmin(scale->is_log ? exp(mixed) : 2 * mixed, scale->high);
}

struct cell {
    uint8_t dots;
    uint8_t curve;
    const char *symbol; /* drawn instead of the dots, unless it is NULL */
};

struct plot {
    const struct line_chart *chart;
    struct axis_scale steps;
    struct axis_scale values; /* `low` is above `high` if none is finite */
    bool has_whole_steps;
    bool has_gaps;
    size_t width;
    size_t height;
    /* by rows from the bottom, and then one row for values that are not finite */
    struct cell *cells;
};

static void measure(struct plot *plot)
{
    const struct line_chart *chart = plot->chart;
    plot->steps = plot->values = (struct axis_scale){ INFINITY, -INFINITY, false };
    plot->has_whole_steps = true;
    for (const struct line_chart_curve *curve = chart->curves; curve < chart->curves + chart->len;
         curve++)
        for (const struct line_chart_point *at = curve->points; at < curve->points + curve->len;
             at++) {
            double value = isfinite(at->value) ? at->value : NAN;
            plot->steps = (struct axis_scale){ fmin(plot->steps.low, at->step),
                                               fmax(plot->steps.high, at->step), false };
            plot->values = (struct axis_scale){ fmin(plot->values.low, value),
                                                fmax(plot->values.high, value), false };
            plot->has_whole_steps &= at->step == floor(at->step);
            plot->has_gaps |= isnan(value);
        }
}

static bool suits_a_log_scale(const struct plot *plot)
{
    const struct line_chart *chart = plot->chart;
    size_t small = 0;
    size_t large = 0;
    for (size_t curve = 0; curve < chart->len; curve++)
        for (size_t i = 0; i < chart->curves[curve].len; i++) {
            double value = chart->curves[curve].points[i].value;
            small += value < plot->values.high / LOG_RATIO;
            large += isfinite(value) && value >= plot->values.high / LOG_RATIO;
        }
    return plot->values.low > 0 && small > large;
}

/* A position in dots from the bottom left. Without braille, a cell is a single dot. */
struct position {
    size_t x;
    size_t y;
};

static struct position dots_per_cell(const struct plot *plot)
{
    return uses_braille(plot->chart) ? (struct position){ BRAILLE_COLUMNS, BRAILLE_ROWS }
                                     : (struct position){ 1, 1 };
}

static size_t x_of_step(const struct plot *plot, double step)
{
    return scale_index(&plot->steps, step, plot->width * dots_per_cell(plot).x);
}

static struct position position_of(const struct plot *plot, const struct line_chart_point *point)
{
    size_t height = plot->height * dots_per_cell(plot).y;
    return (struct position){ x_of_step(plot, point->step),
                              isfinite(point->value)
                                  ? scale_index(&plot->values, point->value, height)
                                  : height };
}

static struct cell *cell_at(const struct plot *plot, struct position position)
{
    struct position size = dots_per_cell(plot);
    return &plot->cells[position.y / size.y * plot->width + position.x / size.x];
}

static void draw_dot(const struct plot *plot, size_t curve, struct position position)
{
    static const uint8_t bits[BRAILLE_ROWS][BRAILLE_COLUMNS] = {
        { 0x40, 0x80 }, { 0x04, 0x20 }, { 0x02, 0x10 }, { 0x01, 0x08 }
    };
    struct cell *cell = cell_at(plot, position);
    cell->dots |= bits[position.y % BRAILLE_ROWS][position.x % BRAILLE_COLUMNS];
    cell->curve = (uint8_t)curve;
}

static void draw_line(const struct plot *plot, size_t curve, struct position from,
                      struct position to)
{
    double across = (double)to.x - (double)from.x;
    double up = (double)to.y - (double)from.y;
    size_t count = (size_t)fmax(fabs(across), fabs(up));
    for (size_t i = 0; i <= count; i++) {
        double share = count ? (double)i / (double)count : 0;
        draw_dot(plot, curve,
                 (struct position){ (size_t)lround((double)from.x + share * across),
                                    (size_t)lround((double)from.y + share * up) });
    }
}

static bool is_finite_at(const struct line_chart_curve *curve, size_t i)
{
    return i < curve->len && isfinite(curve->points[i].value);
}

static void draw_lines(const struct plot *plot, size_t index)
{
    const struct line_chart_curve *curve = &plot->chart->curves[index];
    for (size_t i = 1; i < curve->len; i++)
        if (is_finite_at(curve, i - 1) && is_finite_at(curve, i))
            draw_line(plot, index, position_of(plot, &curve->points[i - 1]),
                      position_of(plot, &curve->points[i]));
}

/* Among braille lines, only a point that no line touches needs a marker. */
static void draw_markers(const struct plot *plot, size_t index)
{
    const struct line_chart_curve *curve = &plot->chart->curves[index];
    for (size_t i = 0; i < curve->len; i++) {
        bool is_finite = is_finite_at(curve, i);
        bool is_joined = (i > 0 && is_finite_at(curve, i - 1)) || is_finite_at(curve, i + 1);
        const char *symbol = !uses_braille(plot->chart) ? markers[index]
                             : !is_finite               ? "×"
                             : is_joined                ? NULL
                                                        : "•";
        if (symbol)
            *cell_at(plot, position_of(plot, &curve->points[i])) =
                (struct cell){ .curve = (uint8_t)index, .symbol = symbol };
    }
}

static void draw_curves(const struct plot *plot)
{
    const struct line_chart *chart = plot->chart;
    for (size_t i = chart->len; i-- > 0;)
        draw_lines(plot, i);
    for (size_t i = chart->len; i-- > 0;)
        draw_markers(plot, i);
    if (chart->best)
        cell_at(plot, position_of(plot, chart->best))->symbol = line_chart_best_mark(chart);
}

static void add_cells(const struct plot *plot, size_t row, struct buf *out)
{
    int blanks = 0;
    for (size_t column = 0; column < plot->width; column++) {
        const struct cell *cell = &plot->cells[row * plot->width + column];
        char dots[TEXT_LONGEST_CHARACTER + 1] = ".";
        if (!cell->symbol && !cell->dots) {
            blanks++;
            continue;
        }
        if (uses_braille(plot->chart))
            text_encode(BRAILLE_BLANK + cell->dots, dots);
        buf_addf(out, "%*s", blanks, "");
        terminal_add(out, colors[cell->curve], "%s", cell->symbol ? cell->symbol : dots);
        blanks = 0;
    }
    buf_addc(out, '\n');
}

/* Returns enough significant digits to tell apart values that are `gap` apart. */
static int digits_for(double value, double gap)
{
    double digits = ceil(log10(fabs(value) / gap)) + 1;
    double whole = fabs(value) < 1e6 ? floor(log10(fabs(value))) + 1 : 0;
    return gap > 0 ? (int)fmin(fmax(fmax(digits, whole), 3), 17) : 6;
}

/* Makes a label for each row, from the bottom. Most are empty. */
static void label_rows(const struct plot *plot, struct strlist *labels)
{
    const struct axis_scale *scale = &plot->values;
    double rows = (double)plot->height;
    for (size_t row = 0; row < plot->height; row++) {
        double value = scale_value(scale, (double)row / fmax(rows - 1, 1));
        double gap = scale->high / rows - scale->low / rows;
        if (!scale->is_log && row > 0 && row + 1 < plot->height && fabs(value) < gap / 100)
            value = 0;
        if (row % ROWS_PER_LABEL == 0)
            strlist_addf(labels, "%.*g", digits_for(value, gap), value);
        else
            strlist_add(labels, "");
    }
    strlist_add(labels, plot->has_gaps ? "nan/inf" : "");
}

/* Returns 1, 2 or 5 times a power of ten. */
static double tick_interval(const struct plot *plot)
{
    double count = fmax((double)plot->width / COLUMNS_PER_TICK, 2);
    double min_interval = plot->steps.high / count - plot->steps.low / count;
    double power = pow(10, floor(log10(min_interval)));
    double interval = power * (min_interval <= power       ? 1
                               : min_interval <= 2 * power ? 2
                               : min_interval <= 5 * power ? 5
                                                           : 10);
    return plot->has_whole_steps ? fmax(interval, 1) : interval;
}

/* Writes a step's label under its column, unless it would touch another. */
static void put_tick(const struct plot *plot, double step, char *labels, bool *ticks)
{
    AUTO_FREE char *label = xasprintf("%.10g", step + 0.0);
    size_t len = strlen(label);
    size_t column = x_of_step(plot, step) / dots_per_cell(plot).x;
    if (len > plot->width)
        return;
    size_t start = MIN(column - MIN(column, len / 2), plot->width - len);
    size_t from = start - MIN(start, 2);
    if (from + strspn(labels + from, " ") < MIN(start + len + 2, plot->width))
        return;
    for (size_t i = 0; i < len; i++)
        labels[start + i] = label[i];
    ticks[column] = true;
}

static void add_step_axis(const struct plot *plot, int margin, struct buf *out)
{
    const struct line_chart *chart = plot->chart;
    AUTO_FREE char *labels = xasprintf("%*s", (int)plot->width, "");
    AUTO_FREE bool *ticks = xcalloc(plot->width, sizeof(*ticks));
    double interval = tick_interval(plot);
    put_tick(plot, plot->steps.high, labels, ticks);
    put_tick(plot, plot->steps.low, labels, ticks);
    for (size_t i = 0; i < plot->width; i++) {
        double step = (ceil(plot->steps.low / interval) + (double)i) * interval;
        if (step < plot->steps.high)
            put_tick(plot, step, labels, ticks);
    }
    AUTO(buf_free) struct buf line = { 0 };
    buf_addf(&line, "%*s %s", margin, "", chart->has_unicode ? "└" : "+");
    for (size_t i = 0; i < plot->width; i++)
        buf_adds(&line, chart->has_unicode ? (ticks[i] ? "┬" : "─") : (ticks[i] ? "+" : "-"));
    terminal_add(out, STYLE_DIM, "%s", line.data);
    int used = (int)plot->width;
    while (used > 0 && labels[used - 1] == ' ')
        used--;
    buf_addf(out, "\n%*s  %.*s\n", margin, "", used, labels);

    AUTO(buf_free) struct buf name = { 0 };
    terminal_add(&name, STYLE_DIM, "%s", chart->step);
    size_t indent = (plot->width - MIN(terminal_width(name.data), plot->width)) / 2;
    buf_addf(out, "%*s", margin + 2 + (int)indent, "");
    terminal_add_clipped(out, name.data, plot->width);
    buf_addc(out, '\n');
}

static void add_row(const struct plot *plot, size_t row, const char *label, int margin,
                    struct buf *out)
{
    buf_addf(out, "%*s ", margin, label);
    terminal_add(out, STYLE_DIM, "%s", !plot->chart->has_unicode ? "|" : *label ? "┤" : "│");
    add_cells(plot, row, out);
}

void line_chart_draw(const struct line_chart *chart, struct buf *out)
{
    struct plot plot = { .chart = chart };
    measure(&plot);
    plot.values.is_log = suits_a_log_scale(&plot);
    size_t rows = MAX((chart->rows - 1) / ROWS_PER_LABEL, 1) * ROWS_PER_LABEL + 1;
    plot.height = plot.values.low < plot.values.high ? rows : plot.values.low == plot.values.high;
    AUTO(strlist_free) struct strlist labels = { 0 };
    label_rows(&plot, &labels);
    size_t margin = 0;
    for (size_t i = 0; i < labels.len; i++)
        margin = MAX(margin, strlen(labels.items[i]));
    plot.width = MAX(chart->columns, margin + 2 + MIN_WIDTH) - margin - 2;
    AUTO_FREE struct cell *cells = xcalloc((plot.height + 1) * plot.width, sizeof(*cells));
    plot.cells = cells;
    draw_curves(&plot);

    AUTO(buf_free) struct buf title = { 0 };
    terminal_add(&title, STYLE_BOLD, "%s", chart->title);
    buf_adds(&title, plot.values.is_log ? " (log scale)" : "");
    terminal_add_clipped(out, title.data, chart->columns);
    buf_addc(out, '\n');
    for (size_t row = plot.height; row-- > 0;)
        add_row(&plot, row, labels.items[row], (int)margin, out);
    if (plot.has_gaps)
        add_row(&plot, plot.height, labels.items[plot.height], (int)margin, out);
    add_step_axis(&plot, (int)margin, out);
}
