#include "engine/resources/scaling_rule.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

/* A reading covers the second before it. The rest allows for a timer that fires early. */
#define READING_SPAN_MS 1100

/* Within this period the workers may double or grow by this many, whichever is more. */
#define STEP_PERIOD_MS 15000
#define STEP_WORKERS 4

/* A percentage can go little higher, so here it is above its target whatever the tolerance. */
#define SATURATED_PERCENT 99

/* Keeps 3.0000000001 workers from becoming 4. */
#define ROUNDING_SLACK 1e-9

struct recommendation {
    int64_t at_ms;
    int64_t workers;
    int64_t wanted;
};

/* What one signal calls for. */
struct demand {
    enum autoscale_signal signal;
    double mean; /* of the warm workers that have a reading; NaN if none has */
    int64_t workers;
    int64_t unread;  /* warm workers with no reading */
    int64_t cold;    /* pending or warming workers */
    bool is_blocked; /* unread or cold workers prevent a change */
};

const char *scaling_signal_name(enum autoscale_signal signal)
{
    static const char *const names[AUTOSCALE_SIGNAL_COUNT] = {
        [AUTOSCALE_GPU] = "gpu_percent",         [AUTOSCALE_GPU_MEMORY] = "gpu_memory_percent",
        [AUTOSCALE_CPU] = "cpu_percent",         [AUTOSCALE_MEMORY] = "memory_percent",
        [AUTOSCALE_CONNECTIONS] = "connections",
    };
    return names[signal];
}

static int64_t whole_workers(double workers)
{
    return (int64_t)ceil(fmin(workers, SPEC_MAX_PARALLEL + 1) - ROUNDING_SLACK);
}

static bool is_above(const struct spec_autoscale *spec, enum autoscale_signal signal, double mean)
{
    double target = spec->targets[signal];
    bool saturated = signal != AUTOSCALE_CONNECTIONS && mean >= SATURATED_PERCENT &&
                     mean > target && target < 100;
    return saturated || mean / target > 1 + spec->tolerance + ROUNDING_SLACK;
}

static bool is_below(const struct spec_autoscale *spec, enum autoscale_signal signal, double mean)
{
    return mean / spec->targets[signal] < 1 - spec->tolerance - ROUNDING_SLACK;
}

/* A worker without a reading is taken to be idle on the way up and on target on the way down, so it
 * can only make a change smaller. */
static struct demand demand_of(const struct scaling_input *input, enum autoscale_signal signal)
{
    const struct spec_autoscale *spec = input->spec;
    struct demand demand = { .signal = signal, .workers = input->wanted };
    double sum = 0;
    int64_t warm = 0;
    for (size_t i = 0; i < input->reading_count; i++) {
        const struct worker_reading *reading = &input->readings[i];
        warm += reading->warm;
        if (reading->warm && isfinite(reading->values[signal]))
            sum += reading->values[signal];
        else
            demand.unread += reading->warm;
    }
    demand.cold = MAX(input->wanted, (int64_t)input->reading_count) - warm;
    demand.mean = warm > demand.unread ? sum / (double)(warm - demand.unread) : NAN;

    double target = spec->targets[signal];
    if (isnan(demand.mean)) {
        demand.is_blocked = true;
    } else if (is_above(spec, signal, demand.mean)) {
        demand.is_blocked = demand.cold > 0 || !is_above(spec, signal, sum / (double)warm);
        if (!demand.is_blocked)
            demand.workers = MAX(whole_workers(sum / target), input->wanted);
    } else if (is_below(spec, signal, demand.mean)) {
        double cautious = (sum + (double)demand.unread * target) / (double)warm;
        if (is_below(spec, signal, cautious))
            demand.workers = whole_workers((double)input->wanted * cautious / target);
        demand.is_blocked = demand.unread > 0 && demand.workers == input->wanted;
    }
    return demand;
}

static struct demand greatest_demand(const struct scaling_input *input)
{
    struct demand greatest = { .workers = -1 };
    for (enum autoscale_signal signal = 0; signal < AUTOSCALE_SIGNAL_COUNT; signal++) {
        if (input->spec->targets[signal] <= 0)
            continue;
        struct demand demand = demand_of(input, signal);
        if (demand.workers > greatest.workers ||
            (demand.workers == greatest.workers && demand.is_blocked))
            greatest = demand;
    }
    return greatest.workers < 0 ? (struct demand){ .workers = input->wanted } : greatest;
}

static void add_to_history(struct scaling_history *history, const struct scaling_input *input,
                           int64_t workers)
{
    const struct spec_autoscale *spec = input->spec;
    int64_t span_ms = MAX(MAX(spec->up_after_ms, spec->down_after_ms), STEP_PERIOD_MS);
    if (history->len > 0 && history->recent[history->len - 1].at_ms > input->now_ms)
        history->len = 0; /* The clock was set back. */
    PUSH(history->recent, history->len,
         ((struct recommendation){ input->now_ms, workers, input->wanted }));
    size_t stale = 0;
    while (history->recent[stale].at_ms < input->now_ms - span_ms &&
           history->recent[stale + 1].at_ms <= input->now_ms - span_ms)
        stale++;
    history->len -= stale;
    memmove(history->recent, history->recent + stale, history->len * sizeof(*history->recent));
}

/* The recommendations since some time, including the one that was current at that time. */
struct window {
    bool is_whole; /* the history goes back that far */
    int64_t lowest;
    int64_t highest;
    int64_t fewest_wanted;
};

static struct window window_since(const struct scaling_history *history, int64_t since_ms)
{
    struct window window = { .lowest = INT64_MAX, .fewest_wanted = INT64_MAX };
    for (size_t i = history->len; i > 0 && !window.is_whole; i--) {
        const struct recommendation *past = &history->recent[i - 1];
        window.lowest = MIN(window.lowest, past->workers);
        window.highest = MAX(window.highest, past->workers);
        window.fewest_wanted = MIN(window.fewest_wanted, past->wanted);
        window.is_whole = past->at_ms <= since_ms;
    }
    return window;
}

static int64_t stabilised(const struct scaling_history *history, const struct scaling_input *input)
{
    const struct spec_autoscale *spec = input->spec;
    struct window rise = window_since(history, input->now_ms - spec->up_after_ms + READING_SPAN_MS);
    if (rise.is_whole && rise.lowest > input->wanted) {
        int64_t base = window_since(history, input->now_ms - STEP_PERIOD_MS).fewest_wanted;
        int64_t limit = MAX(base * 2, base + STEP_WORKERS);
        return MAX(MIN(rise.lowest, limit), input->wanted);
    }
    struct window fall = window_since(history, input->now_ms - spec->down_after_ms);
    return fall.is_whole ? MIN(fall.highest, input->wanted) : input->wanted;
}

static void add_reading(struct buf *out, const struct spec_autoscale *spec,
                        const struct demand *demand)
{
    double scale = demand->mean < 10 ? 10 : 1;
    buf_addf(out, "%s is %g against a target of %g", scaling_signal_name(demand->signal),
             round(demand->mean * scale) / scale, spec->targets[demand->signal]);
}

static void add_blocker(struct buf *out, const struct spec_autoscale *spec,
                        const struct demand *demand)
{
    if (!isnan(demand->mean)) {
        add_reading(out, spec, demand);
        buf_adds(out, ", but ");
    }
    bool is_rising = demand->mean > spec->targets[demand->signal];
    if (demand->unread == 0 || (is_rising && demand->cold > 0))
        buf_addf(out, "%" PRId64 " worker%s still starting or warming up", demand->cold,
                 demand->cold == 1 ? " is" : "s are");
    else
        buf_addf(out, "%s is unknown on %" PRId64 " worker%s",
                 isnan(demand->mean) ? scaling_signal_name(demand->signal) : "it", demand->unread,
                 text_plural(demand->unread));
}

static int64_t bounded(const struct scaling_input *input, int64_t workers)
{
    return MAX(MIN(MIN(MAX(workers, input->spec->min), input->spec->max), input->ceiling), 1);
}

static bool is_held_by_bound(const struct scaling_input *input, int64_t workers)
{
    bool is_at_limit = workers > input->wanted || input->wanted == input->spec->min;
    return is_at_limit && workers != input->wanted && bounded(input, workers) == input->wanted;
}

/* Adds the bound that `workers` exceeds. */
static void add_bound(struct buf *out, const struct scaling_input *input, int64_t workers)
{
    int64_t allowed = bounded(input, workers);
    if (allowed > workers)
        buf_addf(out, "min is %" PRId64, input->spec->min);
    else if (allowed == input->spec->max)
        buf_addf(out, "max is %" PRId64, allowed);
    else
        buf_addf(out, "there is work or room for only %" PRId64 " worker%s", allowed,
                 text_plural(allowed));
}

int64_t scaling_decide(struct scaling_history *history, const struct scaling_input *input,
                       struct buf *reason)
{
    struct demand demand = greatest_demand(input);
    add_to_history(history, input, demand.workers);
    if (bounded(input, input->wanted) != input->wanted) {
        add_bound(reason, input, input->wanted);
        return bounded(input, input->wanted);
    }
    int64_t workers = bounded(input, stabilised(history, input));
    if (workers != input->wanted) {
        add_reading(reason, input->spec, &demand);
    } else if (demand.is_blocked) {
        add_blocker(reason, input->spec, &demand);
    } else if (is_held_by_bound(input, demand.workers)) {
        add_reading(reason, input->spec, &demand);
        buf_adds(reason, ", but ");
        add_bound(reason, input, demand.workers);
    }
    return workers;
}

double scaling_load(const struct spec_autoscale *spec, const struct worker_reading *reading)
{
    double load = 0;
    for (enum autoscale_signal signal = 0; signal < AUTOSCALE_SIGNAL_COUNT; signal++) {
        if (spec->targets[signal] <= 0)
            continue;
        if (isnan(reading->values[signal]))
            return INFINITY;
        load = fmax(load, reading->values[signal] / spec->targets[signal]);
    }
    return load;
}

void scaling_history_free(struct scaling_history *history)
{
    free(history->recent);
    *history = (struct scaling_history){ 0 };
}
