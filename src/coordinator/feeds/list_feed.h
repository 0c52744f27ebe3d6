/* The feed of a queue whose items are all known at the start. They are in the run's file, or in the
 * list that PREPARE_TASK made, which is never held in memory. */
#pragma once

#include "coordinator/feeds/feed.h"

NEVER_NULL struct feed *list_feed_new(struct feed_config config);
