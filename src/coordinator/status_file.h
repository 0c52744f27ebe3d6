/* The status of a run at rest, left where `ls` can read it without waking a coordinator: in the
 * run's folder, or on a cluster in its root. It is only a cache, so failing to leave it is no
 * error. */
#pragma once

#include "coordinator/state.h"

void status_file_leave(struct coordinator *coordinator);

/* Of a run that takes items from Redis this leaves "holding", for `rm`. */
void status_file_withdraw(struct coordinator *coordinator);

/* The same for a local run whose store cannot be read. */
void status_file_withdraw_unloaded(struct coordinator *coordinator);

/* True unless the cluster's copy has yet to be brought up to date. */
bool status_file_is_out(const struct coordinator *coordinator);

/* Brings the cluster's copy up to date, off the loop. Returns when it next needs a call. */
int64_t status_file_tend(struct coordinator *coordinator, int64_t now_ms);
