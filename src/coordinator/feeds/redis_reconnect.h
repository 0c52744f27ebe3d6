/* Keeps a connection to the run's Redis: finds its addresses off the loop, tries each, gives up on
 * one that falls silent, and dials again after a pause. */
#pragma once

#include "coordinator/event_loop.h"
#include "redis/connection.h"

struct redis_reconnect;

/* Borrows its arguments. `password` may be NULL. */
struct redis_reconnect *redis_reconnect_new(struct event_loop *loop,
                                            const struct spec_redis *server, const char *password);
void redis_reconnect_free(struct redis_reconnect *line);

/* Returns 1 with the answer to the last command, and 0 if there is no news. After -1 that command
 * may or may not have been carried out, and the next goes over a new connection. */
MUST_CHECK int redis_reconnect_poll(struct redis_reconnect *line, int64_t now_ms,
                                    struct redis_answer *answer, struct error *err);

/* True if a command can be sent now. */
bool redis_reconnect_is_free(const struct redis_reconnect *line, int64_t now_ms);

/* Takes the command's words. The first on a connection must change nothing: it is sent before the
 * login is known to have worked. */
void redis_reconnect_send(struct redis_reconnect *line, struct strlist *command, int64_t now_ms);

/* When it next needs a poll, or will be free. */
int64_t redis_reconnect_wake_ms(const struct redis_reconnect *line, int64_t now_ms);

/* How long Redis may be silent before it counts as away. */
int64_t redis_reconnect_patience_ms(void);
