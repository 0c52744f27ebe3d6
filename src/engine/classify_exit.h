/* Decides what an attempt's ending says about its task, and explains that to the user. */
#pragma once

#include "engine/state.h"

enum exit_class {
    EXIT_CLASS_SUCCESS,
    EXIT_CLASS_PRUNED,
    EXIT_CLASS_DIVERGED,
    EXIT_CLASS_FAILURE,      /* the task's own fault, which is charged against its retries */
    EXIT_CLASS_FATAL,        /* a failure that a retry would only repeat */
    EXIT_CLASS_UNSCORED,     /* it did its work, but never reported the metric */
    EXIT_CLASS_INTERRUPTION, /* not charged, but counted toward MAX_INTERRUPTIONS */
    EXIT_CLASS_REQUEUE,      /* neither charged nor counted */
    EXIT_CLASS_BLOCKED,      /* not charged, but no other task could do better, so the run stops */
};

/* Classifies the ending of the task's running attempt. Adds the reason, unless it is a success. */
enum exit_class classify_exit(const struct engine *engine, const struct task *task,
                              const struct ending *ending, struct buf *reason);
