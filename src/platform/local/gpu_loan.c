#include "platform/local/gpu_loan.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "platform/backend.h"
#include "platform/local/capacity.h"
#include "platform/local/gpu_pool.h"

#define POLL_MS 20

static bool lock_gpus(const struct spec *spec, const struct strlist *environment,
                      const struct gpu_list *gpus, int64_t count, struct gpu_locks *locks)
{
    AUTO(launch_free) struct launch first = { 0 };
    struct error reported_later;
    bool needs_uuids = backend_preview_first_task(spec, environment, &first, &reported_later) < 0 ||
                       machine_needs_uuids(environment, &first);
    struct gpu_pool pool = gpu_pool_new(gpus, needs_uuids);
    enum gpu_pool_answer answer;
    while ((answer = gpu_pool_lock(&pool, count, true, locks)) == GPU_POOL_READING)
        clock_sleep_ms(POLL_MS);
    gpu_pool_free(&pool);
    return answer == GPU_POOL_LOCKED;
}

int local_lend_gpus(const struct spec *spec, struct strlist *environment, struct strlist *notes,
                    struct error *err)
{
    int64_t wanted = spec->resources.gpus;
    if (wanted < 0)
        return 0;
    AUTO(gpu_list_free) struct gpu_list gpus = { 0 };
    const char *visible = strlist_getenv(environment, "CUDA_VISIBLE_DEVICES");
    bool is_listed = wanted == 0 || gpu_discovery_find(visible, &gpus, err) == 0;
    int64_t count = MIN(wanted, (int64_t)gpus.len);
    if (count < wanted)
        strlist_addf(notes, "It had %" PRId64 " GPU%s, and this machine offers %" PRId64 ".",
                     wanted, text_plural(wanted), count);
    if (!is_listed)
        return 0;
    AUTO(gpu_locks_free) struct gpu_locks locks = { 0 };
    if (!lock_gpus(spec, environment, &gpus, count, &locks))
        return error_set(err, ERR_CONFLICT, "it needs %" PRId64 " GPU%s, but runs hold too many",
                         count, text_plural(count));
    gpu_locks_set_env(&locks, environment);
    while (locks.len > 0)
        fcntl(locks.fds[--locks.len], F_SETFD, 0);
    return 0;
}
