/* What this machine can tell of a queue's items before anything runs. */
#pragma once

#include "client/submit/run_request.h"

/* A zeroed census is empty. */
struct item_count {
    int64_t count;        /* 0 if they cannot be listed from here */
    struct strlist first; /* the items of the first batches */
    const char *note;     /* a sentence, if the run may find other items than these; or NULL */
};

/* Keeps the items of up to `batches` batches. ERR_INVALID, with its place in the file, if the run
 * is sure to find no item or a bad one. It may add to the spec's warnings. */
MUST_CHECK int item_count_take(const struct run_request *run_request, int64_t batches,
                               struct item_count *item_count, struct error *err);

/* The items of a batch, counted from 0, as a view into the census. */
struct strlist item_count_batch(const struct item_count *item_count, const struct spec *spec,
                                int64_t batch);

/* True if a cluster gets this relative path with the snapshot. */
bool item_count_is_sent(const struct tree *snapshot, const char *path);

void item_count_free(struct item_count *item_count);
DEFINE_AUTO_STRUCT(struct item_count, item_count_free)
