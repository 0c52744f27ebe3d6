/* The trials of a sweep that has `repeats`. A trial is all the tasks of one configuration.
 *
 * The table says which repeats are still to be made, and which trial is the best. It follows from
 * the spec and the tasks alone, so nothing of it is stored: a new coordinator tells a new table of
 * the same tasks, and gets the same answers. */
#pragma once

#include "model/task_record.h"
#include "spec/spec.h"

/* One task of a trial. */
struct repeat {
    int64_t task;  /* 0 for a repeat that has none */
    int64_t index; /* from repeats_index() */
    int64_t revision;
    enum task_state state;
    enum steering steering;
    double value;
    int64_t spent_ms;
    char *measures; /* as in the task's record; the entry of `tasks` owns it */
};

struct repeated_trial {
    int64_t number; /* from 1, in the order in which the trials began */
    json_t *configuration;
    bool is_allowed;      /* by the present file; if not, it gets no more tasks */
    bool is_added;        /* by hand, so its values may be any */
    char *spellings;      /* as in the record of its added task */
    struct repeat *tasks; /* all of them, in order */
    size_t task_count;

    /* Its earliest task that drover did not cancel. Early stopping judges only this one, and
     * `confirm` chooses the finalists by it. After an update it may be none of the repeats. */
    struct repeat first;
    struct buf first_curve; /* as in the task's record, while it is paused or has ended */

    struct repeat *repeats; /* by index, without tasks that drover cancelled */
    int64_t made;           /* how many of them have a task */
    int64_t duplicates;     /* tasks that did again just what `first` did */

    /* The state of the repeat that fared worst. Repeats that are yet to be made do not count. */
    enum task_state state;
    enum steering steering; /* STEERING_CANCEL or STEERING_PAUSE if some repeat has that */
    bool is_complete;       /* every repeat has succeeded */
    double mean;            /* NaN unless it is complete */
    double std;

    /* The means of the repeats' measures as JSON text. NULL unless it is complete and the run has
     * measures. */
    char *measures;
    bool misses_require;       /* by those means */
    bool first_misses_require; /* by the measures of `first` */
};

struct trial_totals {
    int64_t trials; /* that are not cancelled */
    int64_t added;  /* those of them that do not count against `run_cap` */
    int64_t complete;
    int64_t failed;
    int64_t diverged;    /* of those that were repeated */
    int64_t open_firsts; /* trials whose first task has not ended */

    /* The repeats that have no task yet. */
    int64_t due;     /* that can start now */
    int64_t waiting; /* for a first task to succeed, under early stopping */
    const struct repeated_trial *next_due;

    /* Those of `confirm`, which can start once the search has ended. */
    int64_t final;
    int64_t final_begun;                     /* of the finalists that have had some repeat */
    const struct repeated_trial *next_final; /* one that has, or else the best by its first task */
    int64_t finalist_ms;                     /* what a finalist's first task took on average */

    /* The complete trial with the best mean, of those that meet `require`. Under `confirm`, until
     * there is one, it is the best finalist that can still become complete. NULL if there is
     * neither. */
    const struct repeated_trial *best;
    double best_value;
    bool has_reached_target;
};

struct trial_table;

/* Returns NULL if the spec has no `repeats`. The spec must outlive every use but freeing. */
struct trial_table *trial_table_new(const struct spec *spec);

void trial_table_free(struct trial_table *table);
DEFINE_AUTO(struct trial_table, trial_table_free)

/* Call for each task in order, and again whenever its state or value changes. Returns its trial,
 * which lives as long as the table. */
const struct repeated_trial *trial_table_tell(struct trial_table *table,
                                              const struct task_record *task);

/* True if the trial has a repeat besides its first task. */
static inline bool trial_was_repeated(const struct repeated_trial *trial)
{
    return trial->made > (trial->first.index >= 0);
}

/* Makes every failed task pending. */
void trial_table_retry_failed(struct trial_table *table);

/* Each returns NULL if there is no such trial. */
const struct repeated_trial *trial_table_get(const struct trial_table *table, int64_t number);
const struct repeated_trial *trial_table_find(const struct trial_table *table, int64_t task);

/* The result is valid until the table changes. */
const struct trial_totals *trial_table_totals(struct trial_table *table);

/* True if the trial is to get more tasks, now or once its first has succeeded. */
bool trial_table_wants_more(struct trial_table *table, const struct repeated_trial *trial);

/* Returns the `params` of the trial's first repeat that has no task, as a new object. */
json_t *trial_table_next_params(const struct trial_table *table,
                                const struct repeated_trial *trial);
