#include "platform/local/gpu_discovery.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "platform/local/gpu_query.h"

#define ANSWER_MS (20 * SECOND_MS)

/* Returns -1 for a field that the driver cannot report, which is some words in brackets. */
static int64_t parse_count(const char *field)
{
    int64_t count;
    return number_parse_int(field, &count) && count >= 0 && count <= INT32_MAX ? count : -1;
}

static int64_t next_count(const char **cursor)
{
    AUTO_FREE char *field = gpu_query_next_field(cursor);
    return parse_count(field);
}

/* Both nvidia-smi and CUDA number only the GPUs that this process may open, so they agree in a
 * container or under Slurm too. But nvidia-smi does not promise the order of the bus, and CUDA
 * numbers differently once a GPU is in MIG mode, which shows in its having no utilisation. */
static void read_listing(const char *listing, struct gpu_list *all)
{
    AUTO_FREE char *last_bus = xstrdup("");
    bool cuda_agrees = true;
    for (; *listing; listing = gpu_query_next_line(listing)) {
        int64_t index = next_count(&listing);
        AUTO_FREE char *uuid = gpu_query_next_field(&listing);
        AUTO_FREE char *bus = gpu_query_next_field(&listing);
        int64_t total_mib = next_count(&listing);
        int64_t used_mib = next_count(&listing);
        int64_t percent = next_count(&listing);
        if (!text_after(uuid, "GPU-")) {
            cuda_agrees = cuda_agrees && index < 0;
            continue;
        }
        cuda_agrees =
            cuda_agrees && index == (int64_t)all->len && strcmp(bus, last_bus) >= 0 && percent >= 0;
        xstrset(&last_bus, bus);
        struct gpu gpu = { .uuid = STEAL(uuid),
                           .index = index,
                           .total_mib = MAX(total_mib, 0),
                           .used_mib = MAX(used_mib, 0) };
        PUSH(all->items, all->len, gpu);
    }
    for (size_t i = 0; i < all->len; i++)
        all->items[i].is_cuda_index = cuda_agrees;
}

/* An entry is an index or a unique prefix of a UUID. */
static const struct gpu *resolve(const struct gpu_list *all, const char *entry)
{
    int64_t index = parse_count(entry);
    const struct gpu *found = NULL;
    for (size_t i = 0; i < all->len; i++) {
        const struct gpu *gpu = &all->items[i];
        if ((index >= 0 && index == gpu->index) ||
            (text_after(entry, "GPU-") && text_after(gpu->uuid, entry))) {
            if (found)
                return NULL;
            found = gpu;
        }
    }
    return found;
}

void gpu_discovery_select(const char *listing, const char *visible, struct gpu_list *gpus)
{
    if (!visible) {
        read_listing(listing, gpus);
        return;
    }
    AUTO(gpu_list_free) struct gpu_list all = { 0 };
    read_listing(listing, &all);
    while (*visible) {
        AUTO_FREE char *entry = gpu_query_next_field(&visible);

        /* MIG instances are not listed, so they are accepted unchecked. */
        struct gpu instance = { .uuid = entry, .index = -1 };
        const struct gpu *found = text_after(entry, "MIG-") ? &instance : resolve(&all, entry);
        if (!found)
            break;
        if (gpu_list_find(gpus, found->uuid))
            continue;
        struct gpu copy = *found;
        copy.uuid = xstrdup(found->uuid);
        PUSH(gpus->items, gpus->len, copy);
    }
}

int gpu_discovery_find(const char *visible, struct gpu_list *gpus, struct error *err)
{
    AUTO(gpu_query_free) struct gpu_query query = { 0 };
    if (gpu_query_start(&query, GPU_LISTING_QUERY, ANSWER_MS, err) < 0 ||
        gpu_query_wait(&query, err) < 0)
        return -1;
    gpu_discovery_select(buf_str(&query.answer), visible, gpus);
    return 0;
}

const struct gpu *gpu_list_find(const struct gpu_list *gpus, const char *uuid)
{
    for (size_t i = 0; i < gpus->len; i++)
        if (text_equal(gpus->items[i].uuid, uuid))
            return &gpus->items[i];
    return NULL;
}

void gpu_list_free(struct gpu_list *gpus)
{
    for (size_t i = 0; i < gpus->len; i++)
        free(gpus->items[i].uuid);
    free(gpus->items);
    *gpus = (struct gpu_list){ 0 };
}
