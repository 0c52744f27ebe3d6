/* What an attempt's ending says about its task. */
#pragma once

#include "engine/state.h"

enum judgement {
    JUDGED_SUCCESS,
    JUDGED_PRUNED,
    JUDGED_DIVERGED,
    JUDGED_FAILURE,      /* the task's own */
    JUDGED_FINAL,        /* a failure that another try would only repeat */
    JUDGED_UNSCORED,     /* it did its work, but never gave the metric */
    JUDGED_INTERRUPTION, /* free, but counted */
    JUDGED_SET_ASIDE,    /* free */
    JUDGED_BLOCKED,      /* free, and no other task could do better, so the run stops */
};

/* Adds the reason, unless it is a success. */
enum judgement verdict_judge(const struct engine *engine, const struct task *task,
                             const struct ending *ending, struct buf *reason);
