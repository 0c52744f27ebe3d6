/* Phrases for a service, made from its status. */
#pragma once

#include "term/text_table.h"

enum rollout {
    ROLLOUT_DONE,
    ROLLOUT_GOING,
    ROLLOUT_FAILING,
};

enum rollout service_rollout(const json_t *status);

/* How many replicas of earlier revisions are ready. */
int64_t service_count_old(const json_t *status);

/* "2/3 ready" */
void service_add_readiness(struct buf *out, const json_t *status);

/* "127.0.0.1:8080"; nothing while it has none. */
void service_add_address(struct buf *out, const json_t *status);

/* "revision 2: 1 of 3 updated, 2 old still serving"; nothing unless one replaces another. */
void service_add_rollout(struct buf *out, const json_t *status);

/* Adds labelled rows for the rollout and for any trouble. */
void service_add_notes(struct text_table *table, const json_t *status);

/* Lines that say how to reach it. */
void service_add_directions(struct buf *out, const json_t *status);
