/* Says when the rows of `results` were made by different code or commands. */
#pragma once

#include "client/client.h"

/* A zeroed one has seen no task. */
struct mixed_revisions {
    int64_t *revisions; /* of the tasks that have a result, each once */
    size_t len;
};

void mixed_revisions_note(struct mixed_revisions *mixed, const json_t *task);

/* Adds lines that say what differs between those revisions; nothing if no result depends on it. */
MUST_CHECK int mixed_revisions_explain(struct mixed_revisions *mixed, struct client *client,
                                       struct buf *out, struct error *err);

void mixed_revisions_free(struct mixed_revisions *mixed);
DEFINE_AUTO_STRUCT(struct mixed_revisions, mixed_revisions_free)
