/* Takes a task into TASK_PAUSED and out of it, whoever wants that.
 *
 * A pause is a graceful stop that is timed to follow a save, so the task resumes as it would after
 * `drover stop`. Since nothing but drover made it restart, it must also end as an undisturbed one
 * if the script cannot resume. So a task that does not go on from its files is run again from
 * nothing, without charge, unless it is the probe. A paused task is not kept in memory. */
#pragma once

#include "engine/classify_exit.h"
#include "engine/state.h"

/* Has a running task stop after the save that belongs to its latest report, or after a short wait
 * if none comes. A probe is resumed as soon as it has stopped. */
void task_pause_request(struct engine *engine, struct task *task, const char *reason,
                        bool is_probe);

/* Call as an attempt begins, and when a new coordinator takes the run over. */
void task_pause_on_beginning(struct task *task);
void task_pause_on_takeover(struct engine *engine);

/* Call when the notice has become the task's `announced` commit. */
void task_pause_on_commit(struct engine *engine, struct task *task,
                          const struct commit_notice *notice);

/* Call after each report. `is_final` says that it is known to be the task's last. */
void task_pause_on_report(struct engine *engine, struct task *task, bool is_final);

/* True if the task's attempt is to be stopped now. */
bool task_pause_is_due(const struct engine *engine, const struct task *task);

/* Returns when the next task is to be stopped without its save, or NEVER_MS. */
int64_t task_pause_wake_ms(const struct engine *engine);

enum pause_effect {
    PAUSE_EFFECT_NONE,    /* the ending means what it always does */
    PAUSE_EFFECT_PAUSED,  /* the task is now paused, and its `reason` says why */
    PAUSE_EFFECT_DISCARD, /* the task could not resume; see task_pause_discard_work() */
};

/* Call as an attempt ends, before it is concluded or charged. */
enum pause_effect task_pause_on_ending(struct engine *engine, struct task *task,
                                       const struct ending *ending, enum exit_class exit_class);

/* True from the probe's restart until it has gone on. It must keep the commit that it was given. */
bool task_pause_is_on_probe(const struct task *task);

/* Call instead of task_pause_on_ending() if the attempt ends while that is so. Concludes it, and
 * prunes the task with the reports and the commit that it had at its pause. */
void task_pause_end_probe(struct engine *engine, struct task *task, const struct ending *ending,
                          int64_t now_ms);

/* Drops all the commits and reports of a task that could not resume. */
void task_pause_discard_work(struct engine *engine, struct task *task);

/* Makes a paused task pending. */
void task_pause_resume(struct engine *engine, struct task *task);

/* True if the task is pending, and has had no attempt since its pause. */
bool task_pause_is_just_resumed(const struct task *task);

/* Ends a task as pruned, with the value and the output that it had at its pause. It must be paused,
 * or just resumed. */
void task_pause_give_up(struct engine *engine, struct task *task, const char *reason);
