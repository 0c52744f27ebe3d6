/* Says when the rows of `results` were made by different code or commands. */
#pragma once

#include "client/client.h"

/* A zeroed one has seen no task. */
struct mixture {
    int64_t *revisions; /* of the tasks that have a result, each once */
    size_t len;
};

void mixture_note(struct mixture *mixture, const json_t *task);

/* Adds lines that say what differs between those revisions; nothing if no result depends on it. */
MUST_CHECK int mixture_explain(struct mixture *mixture, struct client *client, struct buf *out,
                               struct error *err);

void mixture_free(struct mixture *mixture);
DEFINE_AUTO_STRUCT(struct mixture, mixture_free)
