/* One connection to Redis, which runs one script at a time and never blocks. The loop only records
 * what arrives, and the owner polls for it. Failures have the kinds that errors.h gives. */
#pragma once

#include <event2/event.h>

#include "base/buf.h"
#include "spec/spec.h"

#define REDIS_NO_SERIAL (-1)

struct redis_entry {
    int64_t serial;
    struct buf text;
};

/* Every script answers in this one form. */
struct redis_answer {
    int64_t last_serial; /* REDIS_NO_SERIAL if the run has no key */
    int64_t backlog;     /* the list's length */
    struct redis_entry *entries;
    size_t entry_count;
};

void redis_answer_free(struct redis_answer *answer);
DEFINE_AUTO_STRUCT(struct redis_answer, redis_answer_free)

struct redis;

/* Appends a host's numeric addresses. This alone blocks, and it may be called from any thread. */
MUST_CHECK int redis_resolve(const char *host, struct strlist *addresses, struct error *err);

/* Starts to connect to a numeric address and to log in. `password` may be NULL. */
struct redis *redis_connect(struct event_base *events, const char *address,
                            const struct spec_redis *server, const char *password);

void redis_free(struct redis *redis);

/* Sends a command, whose answer must be polled for before the next. */
void redis_send(struct redis *redis, const struct strlist *words);

/* Returns 1 with the answer, 0 if there is none yet, and -1 once the connection is of no use. */
MUST_CHECK int redis_poll(struct redis *redis, struct redis_answer *out, struct error *err);
