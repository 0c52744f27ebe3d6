/* Why trials were stopped early. */
#pragma once

#include "client/client.h"

/* "task 7: at epoch 9, its loss of 0.51 was not among the best 3 of 9", from a task or an event. */
void pruned_add(struct buf *out, const json_t *task);

/* Gives a new array of the last `count` that were pruned. It looks only at the latest trials. */
MUST_CHECK int pruned_fetch_latest(struct client *client, const json_t *status, size_t count,
                                   json_t **out, struct error *err);
