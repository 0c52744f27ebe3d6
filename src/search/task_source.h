/* Chooses the parameters of a run's tasks. This is the entry point of the folder; methods.h says
 * how to add a search method.
 *
 * A source does no I/O. Its position is a cursor that starts at 0 and that the caller stores. The
 * same spec, seed, cursor and trials always give the same task, in whatever order and however often
 * the source was told of those trials. The caller applies `run_cap`. */
#pragma once

#include "base/json.h"
#include "metric/curve.h"
#include "spec/spec.h"

#define TASK_SOURCE_ENDLESS INT64_MAX

struct task_source;

/* The spec must outlive the source. If it has a constraint, call constraint_check() next. */
struct task_source *task_source_new(const struct spec *spec, int64_t seed);

void task_source_free(struct task_source *source);
DEFINE_AUTO(struct task_source, task_source_free)

enum trial_state {
    TRIAL_OPEN, /* pending or running */
    TRIAL_SCORED,
    TRIAL_PRUNED,
    TRIAL_FAILED,    /* it failed or diverged */
    TRIAL_UNSCORED,  /* it ended, but that says nothing about its parameters */
    TRIAL_CANCELLED, /* cancelled, so its parameters may come again */
};

/* The parameters of a trial from an earlier run or revision need not fit the search space. */
struct trial {
    int64_t id; /* the task's id; negative for a trial of an earlier run */
    const json_t *params;
    enum trial_state state;
    double value;              /* NaN unless it is scored or pruned */
    const struct curve *curve; /* its reports if it has ended, or NULL */
    bool inherited;            /* made by an earlier revision */
    bool is_added;             /* a user chose it, and not this source */

    /* With several objectives, a scored trial's finite value of each, in the order of the spec's
     * `objectives`, so the first is `value`. Otherwise NULL. */
    const double *values;

    /* For a scored or pruned trial under `require`. `violation` is how far the trial is from the
     * bound, in the units of the condition: latency_ms - 20 for "latency_ms < 20". It is at most 0
     * if the trial meets the condition and at least 0 if it misses it. It is NaN if there is no
     * such distance, and a trial that was pruned before it could tell then does not count as
     * missing. */
    bool misses_require;
    double violation;
};

/* If this returns false, the caller need not tell the source of any trial. */
bool task_source_needs_trials(const struct task_source *source);

/* Call this as soon as a trial is made, before asking for anything else, and again whenever its
 * state changes. The source copies what it needs. */
void task_source_tell(struct task_source *source, const struct trial *trial);

/* Estimates the losses at which trials would end, from their reports so far. A loss is a value,
 * negated if higher is better. It is NaN if nothing is known, and infinite after a divergence. */
struct loss_estimator {
    void (*estimate)(void *context, const int64_t *ids, double *losses, size_t len);
    void *context;
};

/* Makes the model learn from these estimates for pruned and open trials, and search as suits a
 * sweep in which most trials are cut short. They are asked for as each job starts. */
void task_source_use_estimator(struct task_source *source, struct loss_estimator estimator);

/* Returns how many tasks are still to come, or TASK_SOURCE_ENDLESS. */
int64_t task_source_remaining(struct task_source *source, int64_t cursor);

/* Returns how many of a new run's first tasks do not depend on any result, or TASK_SOURCE_ENDLESS
 * if none does. Call it before telling the source of the run's own trials. */
int64_t task_source_count_predictable(const struct task_source *source);

/* Returns the next task's parameters as a new object, and advances the cursor. At least one task
 * must remain. If the source is not ready, this fits the model first, which is slow. */
json_t *task_source_next(struct task_source *source, int64_t *cursor);

bool task_source_is_ready(const struct task_source *source, int64_t cursor);

/* The slow part of choosing a task. A job has its own copy of all that can change, so any thread
 * may call suggest_job_solve(). The source and its spec must outlive the job. */
struct suggest_job;

/* Returns a new job, which the caller frees. The source must not be ready, and must have tasks
 * left. */
struct suggest_job *task_source_start_job(struct task_source *source, int64_t cursor);

void suggest_job_solve(struct suggest_job *suggest_job);

/* Takes the result of a solved job. The source is then ready, even if trials have ended since the
 * job started. */
void task_source_finish_job(struct task_source *source, const struct suggest_job *job);

void suggest_job_free(struct suggest_job *suggest_job);
