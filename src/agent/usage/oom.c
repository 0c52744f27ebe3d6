#include "agent/usage/oom.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define SHELL_STATUS_KILLED (128 + SIGKILL)

struct oom_tracker {
    _Atomic int64_t explained; /* the kills up to this count have been attributed */
};

struct oom_tracker *oom_tracker_new(void)
{
    struct oom_tracker *tracker =
        mmap(NULL, sizeof(*tracker), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tracker == MAP_FAILED)
        abort();
    return tracker;
}

void oom_tracker_free(struct oom_tracker *tracker)
{
    munmap(tracker, sizeof(*tracker));
}

static bool take_kill(struct oom_tracker *tracker, int64_t kills_before, int64_t kills_after)
{
    int64_t explained = atomic_load(&tracker->explained);
    while (MAX(explained, kills_before) < kills_after)
        if (atomic_compare_exchange_weak(&tracker->explained, &explained,
                                         MAX(explained, kills_before) + 1))
            return true;
    return false;
}

/* A task may fail in any way when one of its children is killed. But a task that itself died of
 * SIGKILL is the likelier victim, even if the kill was already attributed to another failure. */
bool oom_claim(struct oom_tracker *tracker, const struct ending *ending, int64_t kills_before,
               int64_t kills_after)
{
    bool exited = ending->outcome == OUTCOME_EXITED;
    if (exited ? ending->code == 0 : ending->outcome != OUTCOME_SIGNALLED)
        return false;
    bool killed = ending->code == (exited ? SHELL_STATUS_KILLED : SIGKILL);
    return take_kill(tracker, kills_before, kills_after) || (killed && kills_after > kills_before);
}
