/* Chooses the next command that a run sends to Redis, and applies each answer to the engine. It
 * does no network I/O.
 *
 * Either side may have lost its last changes. So the first command on a connection lists the items
 * that Redis holds for the run, as does the command after an answer with an unexpected serial. The
 * run then adopts the held items that it does not know, releases again those that it had released,
 * and takes again those that Redis no longer knows to be taken. */
#pragma once

#include "coordinator/state_saver.h"
#include "redis/queue_scripts.h"

enum redis_sync_step {
    REDIS_SYNC_NOTHING,
    REDIS_SYNC_LIST_HELD,
    REDIS_SYNC_OPEN,
    REDIS_SYNC_RETAKE,
    REDIS_SYNC_RELEASE,
    REDIS_SYNC_TAKE,
    REDIS_SYNC_CLOSE,
};

struct redis_sync {
    struct engine *engine;
    struct store *store;
    struct state_saver *state_saver;
    struct redis_queue queue;
    bool is_in_sync; /* the held items have been listed, and no answer since was unexpected */
    bool opened;     /* the run's hash has been seen, so its absence is a loss */
    int64_t backlog; /* the list's length, or UNCOUNTED */
    int64_t kept;    /* how many items are to stay in the hash when the run stops */

    enum redis_sync_step step; /* of the command that awaits its answer */
    int64_t expected_serial; /* the last serial that the answer should have, if it takes no items */
    int64_t *releasing;      /* the serials in the last RELEASE */
    size_t releasing_count;
};

/* What the feed wants the next commands to achieve. */
struct redis_sync_goal {
    int64_t items_needed; /* items to take */
    bool recount;         /* ask for the list's length even if no items are needed */
    bool close;           /* take nothing, and delete the run's hash once it holds no item */
};

/* Borrows its arguments. */
struct redis_sync redis_sync_new(struct engine *engine, struct store *store,
                                 struct state_saver *state_saver);
void redis_sync_free(struct redis_sync *item_sync);

/* Fills the empty `command`, or leaves it empty if there is nothing to send now. Fails only if the
 * store does. */
MUST_CHECK int redis_sync_next_command(struct redis_sync *item_sync, struct redis_sync_goal goal,
                                       struct strlist *command, struct error *err);

/* Applies the answer to the last command. Fails only if the store does. */
MUST_CHECK int redis_sync_apply_answer(struct redis_sync *item_sync,
                                       const struct redis_answer *answer, int64_t now_ms,
                                       struct error *err);

/* Call this when the connection is lost, and with it any answer. */
void redis_sync_reset(struct redis_sync *item_sync);

/* True if the engine knows of every item that Redis holds for the run. */
bool redis_sync_knows_all(const struct redis_sync *item_sync);

/* True if Redis is known to hold nothing of the run except the `kept` items. */
bool redis_sync_is_closed(const struct redis_sync *item_sync);
