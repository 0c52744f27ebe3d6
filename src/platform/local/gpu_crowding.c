#include "platform/local/gpu_crowding.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/procfs.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/local/gpu_discovery.h"

#define PROCESS_QUERY "--query-compute-apps=pid,gpu_uuid"
#define FIRST_PAUSE_MS (5 * SECOND_MS)
#define LONGEST_PAUSE_MS (5 * MINUTE_MS)
#define ANSWER_MS (20 * SECOND_MS)

struct gpu_crowding gpu_crowding_new(void)
{
    return (struct gpu_crowding){ .pause_ms = test_override_int("GPU_LOOK_MS", FIRST_PAUSE_MS) };
}

bool gpu_crowding_is_due(struct gpu_crowding *crowding, size_t workers, int64_t now_ms)
{
    if (crowding->query.pid)
        return true;
    if (!crowding->pause_ms || workers < 2)
        return false;
    if (!crowding->due_ms)
        crowding->due_ms = now_ms + crowding->pause_ms;
    return now_ms >= crowding->due_ms;
}

/* Keeps in `common` only what `own` has too. */
static void intersect(struct strlist *common, const struct strlist *own)
{
    struct strlist both = { 0 };
    for (size_t i = 0; i < common->len; i++)
        if (strlist_has(own, common->items[i]))
            strlist_add(&both, common->items[i]);
    strlist_free(common);
    *common = both;
}

static void list_gpus_of(const char *marker, const char *processes, struct strlist *uuids)
{
    for (; *processes; processes = gpu_query_next_line(processes)) {
        AUTO_FREE char *field = gpu_query_next_field(&processes);
        AUTO_FREE char *uuid = gpu_query_next_field(&processes);
        int64_t pid;
        if (number_parse_int(field, &pid) && pid > 0 && pid <= INT32_MAX &&
            proc_has_variable((pid_t)pid, marker))
            strlist_push(uuids, STEAL(uuid));
    }
}

/* TensorFlow and JAX open every GPU although they compute on the first, so a worker may have
 * several. */
char *gpu_crowding_find(const char *processes, const struct strlist *markers)
{
    AUTO(strlist_free) struct strlist common = { 0 };
    size_t users = 0;
    for (size_t i = 0; i < markers->len; i++) {
        AUTO(strlist_free) struct strlist own = { 0 };
        list_gpus_of(markers->items[i], processes, &own);
        if (own.len > 0 && users++ == 0)
            strlist_add_all(&common, &own);
        else if (own.len > 0)
            intersect(&common, &own);
    }
    return users > 1 && common.len > 0 ? xstrdup(common.items[0]) : NULL;
}

static char *advise(const char *listing, const char *visible, const char *uuid)
{
    AUTO(gpu_list_free) struct gpu_list gpus = { 0 };
    gpu_discovery_select(listing, visible, &gpus);
    const struct gpu *crowded = gpu_list_find(&gpus, uuid);
    if (!crowded || gpus.len < 2)
        return NULL;
    return xasprintf("the tasks all use GPU %" PRId64 ", although there are %zu GPUs; "
                     "`resources: {gpu: 1}` gives each task its own",
                     crowded->index, gpus.len);
}

char *gpu_crowding_step(struct gpu_crowding *crowding, const struct strlist *markers,
                        const char *visible, int64_t now_ms)
{
    struct gpu_query *query = &crowding->query;
    struct error err;
    int result = query->pid ? gpu_query_poll(query, &err)
                            : gpu_query_start(query, PROCESS_QUERY, ANSWER_MS, &err);
    if (result > 0 && crowding->uuid) {
        crowding->pause_ms = 0;
        return advise(buf_str(&query->answer), visible, crowding->uuid);
    }
    if (result > 0) {
        crowding->pause_ms = MIN(2 * crowding->pause_ms, LONGEST_PAUSE_MS);
        crowding->due_ms = now_ms + crowding->pause_ms;
        crowding->uuid = gpu_crowding_find(buf_str(&query->answer), markers);
        result = crowding->uuid ? gpu_query_start(query, GPU_LISTING_QUERY, ANSWER_MS, &err) : 0;
    }
    if (result < 0)
        crowding->pause_ms = 0;
    return NULL;
}

void gpu_crowding_free(struct gpu_crowding *crowding)
{
    gpu_query_free(&crowding->query);
    free(crowding->uuid);
}
