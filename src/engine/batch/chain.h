/* A queue with `chain` runs its items one at a time and in order. Every attempt at an item starts
 * from the checkpoint that the previous item ended with. */
#pragma once

#include "engine/state.h"

/* True if the run is a chain and the task is one of its items. */
bool chain_includes(const struct engine *engine, const struct task_record *task);

/* True if the task must wait for the task of an earlier item. NULL stands for a task that has yet
 * to be created. Items that were added by hand come last. Always false outside a chain. */
bool chain_must_wait(const struct engine *engine, const struct task *task);

/* For a task in a chain: drops its earlier reports, and returns the commit that it starts from. */
struct commit chain_on_beginning(struct engine *engine, struct task *task);

/* For a task in a chain: makes the commit of a success the start of the next item, and discards any
 * other commit. */
void chain_on_ending(struct engine *engine, const struct task *task, int64_t now_ms);

/* Halts a chain in which an item has failed. Does nothing outside a chain. */
void chain_halt_if_broken(struct engine *engine);

/* True if the chain has moved past the task, and so has discarded its checkpoint. */
bool chain_has_passed(const struct engine *engine, const struct task_record *task);

/* True if the task started from a checkpoint that the chain has since discarded. */
bool chain_has_lost_start(const struct engine *engine, const struct task_record *task);
