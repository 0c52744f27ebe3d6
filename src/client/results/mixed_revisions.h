/* Explains when the rows of `results` were made by different code or commands. */
#pragma once

#include "client/client.h"
#include "coordinator/api_types/task_row.h"

/* A zeroed one is empty and ready. */
struct mixed_revisions {
    int64_t *revisions; /* each revision that gave some task a result, once */
    size_t len;
};

void mixed_revisions_add(struct mixed_revisions *mixed, const struct task_row *row);

/* Adds lines that say what differs between the revisions. It adds nothing if the differences cannot
 * affect a result. */
MUST_CHECK int mixed_revisions_explain(struct mixed_revisions *mixed, struct client *client,
                                       struct buf *out, struct error *err);

void mixed_revisions_free(struct mixed_revisions *mixed);
DEFINE_AUTO_STRUCT(struct mixed_revisions, mixed_revisions_free)
