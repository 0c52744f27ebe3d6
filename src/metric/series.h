/* The reports of one metric in one task: the curve that some fields of its journal make.
 *
 * Reports of earlier attempts stay until the new one reports, which shows from where it is doing
 * the work again. The evidence is `metric.step`, or else an epoch or step that the script prints.
 * Without either, those stay that belong to the commit which the attempt was given. */
#pragma once

#include "metric/curve.h"
#include "metric/line_choice.h"

/* Where a point of the curve came from. */
struct report {
    int64_t row;
    int64_t ordinal; /* among the rows of its fields, from 1, with those that are no points */
    size_t kind;
    int64_t at_ms;
    struct script_progress progress;
    double best_so_far; /* as the script has it beside the value, as in "best: 0.3"; or NaN */
    double position;    /* in its pass, if it is a running mean; or NaN */
    bool is_partial;    /* and that pass was not through */
    unsigned counters;  /* those on its own line, as in WORD_COUNTER */
    int wandb_run;      /* FIELD_WANDB_RUN, or 1 */
};

/* A zeroed one is empty. A point's step is its `metric.step`, or else its number. Where that starts
 * again, as for each fold, the steps go on from the last. */
struct series {
    struct chosen_fields fields;
    struct curve curve;
    struct report *reports; /* one for each point */
    int64_t row_count;
    bool is_thinned; /* the journal has dropped some of its reports */

    /* Of the current attempt. */
    struct journal_restart restart;
    bool has_earlier; /* it began with reports of earlier ones */
    bool has_reported;
    bool is_resuming;  /* it has yet to show which reports stay */
    size_t unproven;   /* so many stay unless it turns out to have started over */
    size_t resumed_at; /* the index of its first report, once it has shown that */
};

/* Replaces the series with what the choice finds in the journal. */
void series_build(struct series *series, const struct journal *journal,
                  const struct line_choice *choice, const struct metric_query *query);

/* Takes the next entry of the journal that it was built from. True if that was a report. */
bool series_take(struct series *series, const struct journal *journal,
                 const struct journal_entry *entry);

/* True while the curve may yet turn out to hold the same epochs twice. */
bool series_is_unsure(const struct series *series);

/* `a` is the earlier. */
bool reports_share_fold(const struct report *a, const struct report *b);

/* Drops a last report that is the mean of only a part of its pass. */
void series_drop_partial(struct series *series);

/* What to show as the steps: `metric.step`, or a counter that rose with each report. */
enum step_unit {
    UNIT_REPORT,
    UNIT_NAMED,
    UNIT_EPOCH,
    UNIT_STEP,
};

enum step_unit series_unit(const struct series *series);
double series_step(const struct series *series, size_t index, enum step_unit unit);

void series_free(struct series *series);
DEFINE_AUTO_STRUCT(struct series, series_free)
