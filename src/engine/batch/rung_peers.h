/* Which trials early stopping compares others with, in a run that has `require`.
 *
 * Large models often lead at every rung and then miss a bound on latency. If they counted, they
 * would stop every trial that can win. So every trial is judged, but a trial stays in the stopper
 * only if it is known to meet `require`, or if it has itself fallen behind those that do. */
#pragma once

#include "engine/state.h"

/* Call at each report, before the stopper judges the task. The task must have a report. */
void rung_peers_on_report(const struct engine *engine, struct task *task);

/* Takes the task's reports out of the stopper, unless others should be compared with it. */
void rung_peers_review(const struct engine *engine, struct stopper *stopper,
                       const struct task_record *row);
