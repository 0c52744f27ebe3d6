/* Says what is wrong with a Redis server, and what would help. Each sets an error and returns -1:
 * ERR_NOT_FOUND if nothing answers, ERR_TRANSIENT if the server cannot serve just now, and
 * ERR_DENIED if someone must change something. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

int redis_error_unreached(const char *cause, struct error *err);

/* Something answers, but not as Redis does. */
int redis_error_stranger(struct error *err);

/* A reply to a login is never quoted, since it can repeat the password. */
int redis_error_from_reply(const char *reply, bool is_login, struct error *err);
