/* What an attempt's ending says about its task. */
#pragma once

#include "engine/state.h"

enum exit_class {
    EXIT_CLASS_SUCCESS,
    EXIT_CLASS_PRUNED,
    EXIT_CLASS_DIVERGED,
    EXIT_CLASS_FAILURE,      /* the task's own */
    EXIT_CLASS_FATAL,        /* a failure that another try would only repeat */
    EXIT_CLASS_UNSCORED,     /* it did its work, but never gave the metric */
    EXIT_CLASS_INTERRUPTION, /* free, but counted */
    EXIT_CLASS_REQUEUE,      /* free */
    EXIT_CLASS_BLOCKED,      /* free, and no other task could do better, so the run stops */
};

/* Adds the reason, unless it is a success. */
enum exit_class classify_exit(const struct engine *engine, const struct task *task,
                              const struct ending *ending, struct buf *reason);
