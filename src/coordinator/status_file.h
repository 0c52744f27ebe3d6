/* Leaves the status of an inactive run where `ls` can read it without starting a coordinator: in
 * the run's folder, or wherever the host publishes it. It is only a cache, so failing to write it
 * is no error. */
#pragma once

#include "coordinator/event_loop.h"
#include "coordinator/loaded_run.h"

struct status_file;

/* Borrows its arguments. */
NEVER_NULL struct status_file *status_file_new(struct event_loop *loop, struct loaded_run *run);
void status_file_free(struct status_file *file);

/* Writes the run's present status. */
void status_file_write(struct status_file *file);

/* Removes the status, because the run is active. For a run that takes items from Redis it leaves
 * the "holding" field, which `rm` reads. */
void status_file_clear(struct status_file *file);

/* Like status_file_clear(), for a run whose store cannot be read and whose status is a file. */
void status_file_clear_damaged(struct status_file *file);

/* False while the host has yet to publish the last change. */
bool status_file_is_published(const struct status_file *file);

/* Has the host publish any change, in a thread. Returns when it next needs a call. */
int64_t status_file_step(struct status_file *file, int64_t now_ms);
