/* The feed of a queue whose items come from a list in Redis. It waits out any outage, and when the
 * run halts it gives the unfinished items back. */
#pragma once

#include "coordinator/feeds/feed.h"

struct feed *redis_feed_new(struct coordinator *coordinator);

/* The key under which Redis may hold items for the run, or NULL if it holds none and cannot come to
 * before the run is next set going. The caller frees it. */
char *redis_feed_holding(const struct coordinator *coordinator);
