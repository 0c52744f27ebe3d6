/* Brings a queue's items to the ledger's intake while the coordinator drives, only as slots come
 * free. It keeps `run.batch.items_known` true. */
#pragma once

#include "coordinator/state.h"

struct feed_ops {
    /* Comes before each round of decisions. Returns when it next needs a call. */
    int64_t (*tend)(struct feed *feed, int64_t now_ms);
    void (*free)(struct feed *feed);
};

struct feed {
    const struct feed_ops *ops;
    struct coordinator *coordinator;
};

/* NULL for a run that is no queue. */
struct feed *feed_new(struct coordinator *coordinator);

/* Both take NULL. */
int64_t feed_tend(struct feed *feed, int64_t now_ms);
void feed_free(struct feed *feed);

/* How many items to add to the intake now. */
int64_t feed_lack(const struct feed *feed, int64_t now_ms);
