/* Where a run's tasks come from. A source does no I/O. Its position is one cursor that starts at 0,
 * and the same spec, seed, cursor and trials always give the same task, in whatever order and
 * however often it was told of those. `run_cap` is the caller's to apply. */
#pragma once

#include "base/json.h"
#include "metric/curve.h"
#include "spec/spec.h"

#define SOURCE_ENDLESS INT64_MAX

struct source;

/* The spec must outlive the source. */
struct source *source_new(const struct spec *spec, int64_t seed);

void source_free(struct source *source);
DEFINE_AUTO(struct source, source_free)

enum trial_state {
    TRIAL_OPEN, /* pending or running */
    TRIAL_SCORED,
    TRIAL_PRUNED,
    TRIAL_BAD,       /* it failed or diverged */
    TRIAL_UNSCORED,  /* it ended, but that says nothing about its parameters */
    TRIAL_WITHDRAWN, /* cancelled, so its parameters may come again */
};

struct trial {
    int64_t id; /* its task's; below 0 for an earlier run's, whose parameters may not fit */
    const json_t *params;
    enum trial_state state;
    double value;              /* NaN unless it is scored or pruned */
    const struct curve *curve; /* its reports, once it has ended; or NULL */
    bool inherited;            /* an earlier revision made it, so its parameters may not fit */
};

/* If this is false, the source need not be told of any trial. */
bool source_needs_trials(const struct source *source);

/* Tells of a trial as it is made, before anything more is asked, and again whenever its state has
 * changed. It copies what it needs. */
void source_tell(struct source *source, const struct trial *trial);

/* How many tasks are still to come, or SOURCE_ENDLESS. */
int64_t source_remaining(struct source *source, int64_t cursor);

/* How many of a new run's first tasks are the same whatever the results; SOURCE_ENDLESS if all are.
 * Ask before telling of any but an earlier run's trials. */
int64_t source_foreseeable(const struct source *source);

/* Returns the next task's parameters as a new object, and moves the cursor on. Some must remain.
 * It is slow unless the source is ready. */
json_t *source_next(struct source *source, int64_t *cursor);

bool source_is_ready(const struct source *source, int64_t cursor);

/* The slow part of choosing a task. It refers to nothing else, so any thread may solve it. */
struct suggest_job;

/* For a source that is not ready, and has tasks to come. */
struct suggest_job *source_pose(struct source *source, int64_t cursor);

void suggest_job_solve(struct suggest_job *suggest_job);

/* Makes the source that posed the puzzle ready, even if trials have ended since. */
void source_accept(struct source *source, const struct suggest_job *solved);

void suggest_job_free(struct suggest_job *suggest_job);
