/* Chooses the next command that a run sends to Redis, and applies each answer to the engine. It
 * does no network I/O.
 *
 * Either side may have lost its last changes. So the first command on a connection lists the items
 * that Redis holds for the run, as does the command after an answer with an unexpected serial. The
 * run then adopts the held items that it does not know, releases again those that it had released,
 * and takes again those that Redis no longer knows to be taken. */
#pragma once

#include "coordinator/durability.h"
#include "redis/queue_scripts.h"

enum redis_protocol_step {
    REDIS_PROTOCOL_NOTHING,
    REDIS_PROTOCOL_LIST_HELD,
    REDIS_PROTOCOL_OPEN,
    REDIS_PROTOCOL_RETAKE,
    REDIS_PROTOCOL_RELEASE,
    REDIS_PROTOCOL_TAKE,
    REDIS_PROTOCOL_CLOSE,
};

struct redis_protocol {
    struct engine *engine;
    struct store *store;
    struct durability *durability;
    struct redis_queue queue;
    bool is_in_sync; /* the held items have been listed, and no answer since was unexpected */
    bool opened;     /* the run's hash has been seen, so its absence is a loss */
    int64_t backlog; /* the list's length, or UNCOUNTED */
    int64_t kept;    /* how many items are to stay in the hash when the run stops */

    enum redis_protocol_step step; /* of the command that awaits its answer */
    int64_t expected_serial; /* the last serial that the answer should have, if it takes no items */
    int64_t *releasing;      /* the serials in the last RELEASE */
    size_t releasing_count;
};

/* What the feed wants the next commands to achieve. */
struct redis_protocol_goal {
    int64_t items_needed; /* items to take */
    bool recount;         /* ask for the list's length even if no items are needed */
    bool close;           /* take nothing, and delete the run's hash once it holds no item */
};

/* Borrows its arguments. */
struct redis_protocol redis_protocol_new(struct engine *engine, struct store *store,
                                         struct durability *durability);
void redis_protocol_free(struct redis_protocol *protocol);

/* Fills the empty `command`, or leaves it empty if there is nothing to send now. Fails only if the
 * store does. */
MUST_CHECK int redis_protocol_next_command(struct redis_protocol *protocol,
                                           struct redis_protocol_goal goal, struct strlist *command,
                                           struct error *err);

/* Applies the answer to the last command. Fails only if the store does. */
MUST_CHECK int redis_protocol_apply_answer(struct redis_protocol *protocol,
                                           const struct redis_answer *answer, int64_t now_ms,
                                           struct error *err);

/* Call this when the connection is lost, and with it any answer. */
void redis_protocol_reset(struct redis_protocol *protocol);

/* True if the engine knows of every item that Redis holds for the run. */
bool redis_protocol_knows_all(const struct redis_protocol *protocol);

/* True if Redis is known to hold nothing of the run except the `kept` items. */
bool redis_protocol_is_closed(const struct redis_protocol *protocol);
