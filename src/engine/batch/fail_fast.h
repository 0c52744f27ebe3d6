/* Until some task works, a run is on probation: if its first few all fail, it makes no more. */
#pragma once

#include "engine/state.h"

/* How many tasks count as the first. */
int64_t probation_size(const struct ledger *ledger);

/* Call with 1 when a task has failed for good, and with -1 if that is undone. */
void probation_count_failure(struct ledger *ledger, const struct task *task, int change);

/* True while each of the first tasks has failed at least once, and none has worked. */
bool probation_holds(const struct ledger *ledger);

/* Gives the run a new probation, which starts at this task. */
void probation_restart(struct ledger *ledger, int64_t first_task);
