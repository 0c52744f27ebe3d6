/* Finds out whether the trials of a run go on from their step, and what a restart costs.
 *
 * No fault is needed for that. The first trial that has saved and is to be stopped anyway is the
 * probe: it is paused, and resumed at once. So a script that cannot run twice costs no trial that
 * the rule wanted. A probe that fails is tried again only in a new revision. */
#pragma once

#include "engine/state.h"
#include "stopping/stopper.h"

/* Until a restart has been measured, takes its cost from the start of this task, which has just
 * reported. */
void resume_evidence_estimate_cost(struct engine *engine, const struct task *task,
                                   struct trial_extent extent);

/* True if the task, which the rule has just decided to stop, should be the probe. */
bool resume_evidence_wants_probe(const struct engine *engine, const struct task *task,
                                 struct trial_extent extent);

enum probe_result {
    PROBE_WENT_ON,
    PROBE_STARTED_OVER,
    PROBE_CRASHED,
    PROBE_EXITED, /* with status 0, and without a report */
};

void resume_evidence_on_probe(struct engine *engine, const struct task *task,
                              enum probe_result result);

/* Adds the time that one pause and resume has wasted. NaN is ignored. */
void resume_evidence_add_cost(struct engine *engine, double wasted_ms);

/* Call with the notice of each new save, to learn when the script saves. */
void resume_evidence_on_save(struct engine *engine, const struct task *task,
                             const struct commit_notice *notice);

/* True if this task, which has reported, would have a save if it were paused now, and could
 * then be seen to go on. */
bool resume_evidence_allows_pause(const struct engine *engine, const struct task *task);

/* These tell the user what becomes of doubtful trials and why, unless that has been said. Call them
 * when a trial is paused, when one is stopped that the rule would rather have paused, and when one
 * has succeeded. */
void resume_evidence_explain_pause(struct engine *engine);
void resume_evidence_explain_stop(struct engine *engine, const struct task *task,
                                  struct trial_extent extent);
void resume_evidence_on_success(struct engine *engine, const struct task *task);
