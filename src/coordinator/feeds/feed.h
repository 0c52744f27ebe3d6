/* A feed brings a queue's items to the engine as slots come free, while the run is driven. It also
 * keeps the run's `items_known` up to date. */
#pragma once

#include "coordinator/state_saver.h"
#include "coordinator/status_file.h"

struct feed;

struct feed_ops {
    /* Called before each round of the engine's decisions. Returns when it next needs a call. */
    int64_t (*step)(struct feed *feed, int64_t now_ms);
    void (*free)(struct feed *feed);
};

/* The first member of each kind of feed. */
struct feed {
    const struct feed_ops *ops;
    struct loaded_run *run;
};

/* A feed borrows what it needs of these. */
struct feed_config {
    struct event_loop *loop;
    struct loaded_run *run;
    struct artifact_store *artifacts;
    struct state_saver *state_saver;
    struct status_file *status_file;
};

/* Returns NULL for a run that is not a queue. feed_step() and feed_free() accept NULL. */
struct feed *feed_new(struct feed_config config);
int64_t feed_step(struct feed *feed, int64_t now_ms);
void feed_free(struct feed *feed);

/* How many more items the engine could use now. */
int64_t feed_count_needed(const struct feed *feed, int64_t now_ms);
