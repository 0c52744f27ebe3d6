/* The end of what an attempt printed, as plain text. */
#pragma once

#include "client/client.h"

#define LOG_TAIL_MOST_BYTES (256 * KIB)

/* Gives a new {"text", "omitted"}: at most the last `bytes`, and how many came before them. */
MUST_CHECK int log_tail_read(struct client *client, struct attempt_id id, int64_t bytes,
                             json_t **out, struct error *err);
