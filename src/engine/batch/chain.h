/* `chain`: items go one at a time, in order, and every attempt at one starts from the checkpoint
 * that the item before ended with. Other runs may call these too. */
#pragma once

#include "engine/state.h"

/* True if a task must wait for an earlier item's; NULL stands for one that is yet to be made. */
bool chain_holds_back(const struct engine *engine, const struct task *task);

/* For a chain alone: what a success has committed is where the next item starts, and any other
 * commit is dropped. */
void chain_on_ending(struct engine *engine, const struct task *task, int64_t now_ms);

void chain_halt_if_broken(struct engine *engine);

/* True for a task whose checkpoint has been dropped, as all but one of a chain's are. */
bool chain_has_passed(const struct engine *engine, const struct task_record *task);
