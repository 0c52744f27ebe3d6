/* Counts a queue's items on this machine before anything runs, as far as that is possible. */
#pragma once

#include "client/submit/run_request.h"

/* A zeroed struct is empty. */
struct item_count {
    int64_t count;        /* 0 if they cannot be listed from here */
    struct strlist first; /* the items of the first batches */
    const char *note;     /* a sentence, if the run may find other items than these; or NULL */
};

/* Counts the items, and keeps those of the first `batches` batches. Fails with ERR_INVALID if the
 * run is sure to find no item or a bad one. It may add to the spec's warnings. */
MUST_CHECK int item_count_make(const struct run_request *run_request, int64_t batches,
                               struct item_count *item_count, struct error *err);

/* Returns the items of a batch, counted from 0. The list borrows from `item_count`, so do not free
 * it. */
struct strlist item_count_batch(const struct item_count *item_count, const struct spec *spec,
                                int64_t batch);

void item_count_free(struct item_count *item_count);
DEFINE_AUTO_STRUCT(struct item_count, item_count_free)
