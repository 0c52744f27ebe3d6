/* What a run says to Redis next, and what each answer means for the ledger.
 *
 * Either side may have lost its last changes. So every connection starts with a survey, and so does
 * any answer with an unexpected serial. The run then adopts the held items that it does not know,
 * settles again those that it had settled, and takes again those whose taking Redis has lost. */
#pragma once

#include "coordinator/durability.h"
#include "redis/queue_scripts.h"

enum redis_protocol_step {
    REDIS_PROTOCOL_NOTHING,
    REDIS_PROTOCOL_SURVEY,
    REDIS_PROTOCOL_OPEN,
    REDIS_PROTOCOL_RETAKE,
    REDIS_PROTOCOL_SETTLE,
    REDIS_PROTOCOL_TAKE,
    REDIS_PROTOCOL_CLOSE,
};

struct redis_protocol {
    struct engine *engine;
    struct store *store;
    struct durability *durability;
    struct redis_queue target;
    bool surveyed;
    bool opened;     /* the run's hash has been seen, so its absence is a loss */
    int64_t backlog; /* the list's length, or UNCOUNTED */
    int64_t kept;    /* how many items are to stay in the hash when the run leaves */

    enum redis_protocol_step step; /* the one that awaits its answer */
    int64_t due_serial;            /* what that should give as the last, if it takes nothing */
    int64_t *settling;
    size_t settling_count;
};

/* What the feed would like. */
struct redis_protocol_wish {
    int64_t lack; /* items to take */
    bool recount; /* ask for the list's length even if none are lacking */
    bool leave;   /* take nothing, and delete the run's hash once it holds no item */
};

struct redis_protocol redis_protocol_new(struct engine *engine, struct store *store,
                                         struct durability *durability);
void redis_protocol_free(struct redis_protocol *talk);

/* Leaves the command empty if there is nothing to say now. */
MUST_CHECK int redis_protocol_ask(struct redis_protocol *talk, struct redis_protocol_wish wish,
                                  struct strlist *command, struct error *err);

MUST_CHECK int redis_protocol_hear(struct redis_protocol *talk, const struct redis_answer *answer,
                                   int64_t now_ms, struct error *err);

/* The connection is gone, and with it the answer. */
void redis_protocol_break_off(struct redis_protocol *talk);

/* True if the ledger knows of every item that Redis holds for the run. */
bool redis_protocol_knows_all(const struct redis_protocol *talk);

/* True if Redis is known to have nothing of the run but the items that it keeps. */
bool redis_protocol_has_left(const struct redis_protocol *talk);
