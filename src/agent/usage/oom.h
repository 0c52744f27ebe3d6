/* Attributes the kernel's OOM kills to a container's tasks. The kernel only counts its kills, so
 * each kill may explain one failed attempt. */
#pragma once

#include "wire/message.h"

/* The counter is in shared memory, so every process that is forked later uses the same one. */
NEVER_NULL struct oom_tracker *oom_tracker_new(void);

void oom_tracker_free(struct oom_tracker *tracker);
DEFINE_AUTO(struct oom_tracker, oom_tracker_free)

/* True if an OOM kill explains the ending, given the kernel's count before and after the
 * command. */
bool oom_claim(struct oom_tracker *tracker, const struct ending *ending, int64_t kills_before,
               int64_t kills_after);
