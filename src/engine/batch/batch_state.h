/* The part of the engine's state that belongs to batch work and is not in the run's record. */
#pragma once

#include "base/strlist.h"
#include "model/records.h"

/* A queue's next items. The coordinator's feed refills it as tasks are created. */
struct item_buffer {
    struct strlist ready; /* the items that follow the first `items_used` */
    bool busy;            /* the feed has work of its own to finish before the run may end */
    char *waiting;        /* why no items are coming, or NULL */
};

struct redis_item {
    struct item_record row;
    bool kept; /* it stays with the run at a halt */
    bool dirty;
    int64_t round; /* the round in which its disposition was last set or applied */
};

/* The items from Redis that can still change, by serial. See engine/batch/redis_items.h. */
struct redis_items {
    struct redis_item *items;
    size_t len;
    int64_t changed_round; /* the latest `round` of any item */
    int64_t ended_round;
    int64_t synced_round;
    bool returns_all; /* this halt keeps no item, because the run is being removed */
};

struct batch_state {
    struct item_buffer item_buffer;
    struct redis_items redis_items;
    struct trial_table *trials;      /* NULL without `repeats` */
    struct leaderboard *leaderboard; /* NULL without several objectives or `require` */
    int64_t next_review_ms;          /* of the paused trials; see engine/pause/paused_trials.h */
    double steps_per_epoch;          /* in the trial that last showed it, or 0 */
    bool warned_of_missing_step;
    bool warned_of_unparsed;
};

void batch_state_free(struct batch_state *batch);
