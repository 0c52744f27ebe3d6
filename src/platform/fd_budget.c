#include "platform/fd_budget.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/text.h"

#define WANTED ((rlim_t)FD_BUDGET_PER_TRANSFER * SPEC_MAX_PARALLEL)

/* For a process's own files, and the coordinator's clients. */
#define RESERVED 48

/* One part in this many is kept for transfers. */
#define TRANSFER_SHARE 4

/* The descriptors that an agent polls for each of its slots. */
#define PER_SLOT 5

#define REMEDY "raise it with `ulimit -n %" PRId64 "`, which may take root"

static int64_t reachable_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return WANTED;
    return (int64_t)MIN(MAX(limit.rlim_cur, MIN(limit.rlim_max, WANTED)), INT32_MAX);
}

void fd_budget_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= WANTED)
        return;
    limit.rlim_cur = MIN(limit.rlim_max, WANTED);
    setrlimit(RLIMIT_NOFILE, &limit);
}

int64_t fd_budget_for_agents(void)
{
    return reachable_limit() - RESERVED;
}

static int64_t workers_within(int64_t limit)
{
    int64_t room = limit - RESERVED;
    return MAX(room - MAX(room / TRANSFER_SHARE, FD_BUDGET_PER_TRANSFER), 0);
}

int64_t fd_budget_max_workers(void)
{
    return MIN(workers_within(reachable_limit()), SPEC_MAX_PARALLEL);
}

/* The lowest power of two that is enough. */
static int64_t limit_for(int64_t workers, int64_t slots)
{
    int64_t limit = 1024;
    while (workers_within(limit) < workers || limit < RESERVED + slots * PER_SLOT)
        limit *= 2;
    return limit;
}

char *fd_budget_explain(int64_t workers)
{
    int64_t most = fd_budget_max_workers();
    return xasprintf("the limit of %" PRId64 " open files allows only %" PRId64
                     " worker%s at once, not %" PRId64 "; " REMEDY,
                     reachable_limit(), most, text_plural(most), workers, limit_for(workers, 1));
}

int fd_budget_check(const struct spec *spec, struct strlist *warnings, struct error *err)
{
    int64_t nodes = MAX(spec->nodes, 1);
    int64_t slots =
        spec->resources.gpu_auto ? SPEC_MAX_TASKS_PER_GPU : spec->resources.tasks_per_gpu;
    int64_t limit = reachable_limit();
    if (fd_budget_max_workers() < nodes || limit < RESERVED + slots * PER_SLOT)
        return error_set(err, ERR_INVALID,
                         "the limit of %" PRId64 " open files is too low for this run; " REMEDY,
                         limit, limit_for(nodes, slots));
    int64_t workers =
        nodes * (spec->autoscale.max ? spec->autoscale.max : (spec->parallel + slots - 1) / slots);
    if (MIN(workers, SPEC_MAX_PARALLEL) > fd_budget_max_workers()) {
        AUTO_FREE char *text = fd_budget_explain(workers);
        spec_warn(spec, spec->autoscale.max ? "autoscale.max" : "parallel", warnings, "%s", text);
    }
    return 0;
}
