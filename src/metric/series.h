/* A series is the reports of one metric in one task: the curve that the chosen fields of its
 * journal make, across all attempts.
 *
 * After a restart, the earlier reports stay until the new attempt reports. Its `metric.step`, or
 * else a printed epoch or step, then shows which of them it is redoing. If it prints no counter,
 * only series_build() finds that out, through metric/resume_alignment.h. */
#pragma once

#include "metric/curve.h"
#include "metric/line_choice.h"

/* Where one point of the curve came from. */
struct report {
    int64_t row;
    int64_t ordinal; /* counts the rows of the chosen fields from 1, including replaced ones */
    size_t kind;
    int64_t at_ms;
    int64_t written_ms;
    struct script_progress progress;
    double best_so_far; /* printed beside the value, as in "best: 0.3", or NaN */
    double position;    /* how far the pass had got, if the value is a running mean, or NaN */
    double step_total;  /* as in "step 500/20000", or NaN */
    bool is_partial;    /* it is the running mean of an unfinished pass */
    unsigned counters;  /* the WORD_COUNTER bits of the counters on its own line */
    int wandb_run;      /* the value of FIELD_WANDB_RUN, or 1 */
};

/* A zeroed series is empty. A point's step is its `metric.step`, or else its number. If
 * `metric.step` restarts, as it does for each fold, the steps continue from the last one. */
struct series {
    struct chosen_fields fields;
    struct curve curve;
    struct report *reports; /* one for each point */
    int64_t row_count;
    bool is_downsampled; /* the journal has dropped some of its reports */
    bool is_doubtful;    /* these two are as in struct resume_alignment */
    bool reports_first;

    /* The rest describes the current attempt. */
    struct journal_restart restart;
    bool has_earlier; /* it began with reports from earlier attempts */
    bool has_reported;
    bool is_resuming;   /* it has not yet shown which earlier reports stay */
    size_t unconfirmed; /* how many leading reports go if it turns out to have started over */
    size_t resumed_at;  /* the index of its first report, once that is known */
};

/* Frees the series and rebuilds it from the whole journal. */
void series_build(struct series *series, const struct journal *journal,
                  const struct line_choice *choice, const struct metric_query *query);

/* Updates the series with the next entry of the journal that it was built from. Returns true if the
 * entry was a report. */
bool series_add_entry(struct series *series, const struct journal *journal,
                      const struct journal_entry *entry);

/* True while the curve may still turn out to hold the same epochs twice. */
bool series_may_have_duplicates(const struct series *series);

/* True if both reports belong to the same fold. `a` must be the earlier one. */
bool series_in_same_fold(const struct report *a, const struct report *b);

/* Drops the last report if it is the running mean of an unfinished pass, unless it is the only
 * one. */
void series_drop_partial(struct series *series);

/* What the steps of a series count when they are shown. */
enum step_unit {
    UNIT_REPORT,
    UNIT_NAMED, /* `metric.step` */
    UNIT_EPOCH,
    UNIT_STEP,
};

/* True if every report has a step in this unit, and each is greater than the last. */
bool series_rises(const struct series *series, enum step_unit unit);

/* Returns UNIT_NAMED if there is a `metric.step`, or else a counter that rose with every report. */
enum step_unit series_unit(const struct series *series);

/* Returns the step of one point, in this unit. */
double series_step(const struct series *series, size_t index, enum step_unit unit);

void series_free(struct series *series);
DEFINE_AUTO_STRUCT(struct series, series_free)
