/* Scores the tasks that exited well without the metric from their stored logs, once an update has
 * corrected how the metric is read. */
#pragma once

#include "engine/ledger.h"
#include "store/store.h"

/* For a run at rest whose rules have just changed. A task stays failed if a part of its log was
 * dropped, or if the log lacks the metric. */
MUST_CHECK int rescore_from_logs(struct ledger *ledger, struct store *store, int64_t now_ms,
                                 struct error *err);

/* A new string: the likeliest `metric.name` by which the task could be scored so, or "NAME" if it
 * printed several that are as likely. Null if it cannot be. */
json_t *rescore_suggest_name(const struct ledger *ledger, const struct task_record *task);
