/* The feed of a queue whose items come from a list in Redis. It waits out any outage, and when the
 * run halts it gives the unfinished items back. */
#pragma once

#include "coordinator/feeds/feed.h"

NEVER_NULL struct feed *redis_feed_new(struct feed_config config);
