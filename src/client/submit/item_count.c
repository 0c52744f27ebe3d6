#include "client/submit/item_count.h"

#include <inttypes.h>
#include <string.h>

#include "base/item_list.h"
#include "base/text.h"
#include "client/submit/snapshot_paths.h"
#include "spec/launch/launch.h"

#define AFTER_PREPARE "Its items are listed after prepare."
#define ON_THE_CLUSTER "Its items can be listed only on the cluster."
#define NOT_SENT                                                                                   \
    "would not be sent to the cluster, being outside the run's folder, in a volume's `local`, "    \
    "or ignored by .gitignore or .droverignore; put data on one of the `volumes`, and start the "  \
    "path with ${volume.NAME}"

struct counter {
    struct item_count *item_count;
    int64_t wanted;
    const struct tree *snapshot; /* that a path must be in, or NULL */
    int64_t unsent;
};

static int count_item(void *context, const char *item, struct error *err)
{
    (void)err;
    struct counter *counter = context;
    if (counter->item_count->count++ < counter->wanted)
        strlist_add(&counter->item_count->first, item);
    return 0;
}

static int count_match(void *context, const char *path, struct error *err)
{
    struct counter *counter = context;
    if (!counter->snapshot || snapshot_paths_contains(counter->snapshot, path))
        return count_item(context, path, err);
    counter->unsent++;
    return 0;
}

static int list_glob(struct spec *spec, const char *folder, const char *pattern,
                     struct counter *counter, struct error *err)
{
    if (item_list_glob(folder, pattern, count_match, counter, err) < 0)
        return spec_refuse(spec, "items.glob", err, "%s", err->message);
    if (counter->item_count->count == 0)
        return spec_refuse(spec, "items.glob", err, "its matches " NOT_SENT);
    AUTO(buf_free) struct buf place = { 0 };
    spec_add_location(spec, "items.glob", &place);
    if (counter->unsent > 0 && !spec->has_prepare)
        strlist_addf(&spec->warnings, "%s: %" PRId64 " of its matches " NOT_SENT, place.data,
                     counter->unsent);
    return 0;
}

static int list_lines(const struct spec *spec, const char *folder, const char *path,
                      struct counter *counter, struct error *err)
{
    if (item_list_lines(folder, path, count_item, counter, err) < 0)
        return spec_refuse(spec, "items.lines", err, "%s", err->message);
    if (counter->snapshot && !snapshot_paths_contains(counter->snapshot, path))
        return spec_refuse(spec, "items.lines", err, "%s " NOT_SENT, path);
    return 0;
}

static int list_files(const struct run_request *run_request, struct counter *counter,
                      struct error *err)
{
    struct spec *spec = run_request->spec;
    struct item_count *item_count = counter->item_count;
    const char *folder = run_request->submission.folder;
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO(buf_free) struct buf path = { 0 };
    strlist_add_environ(&environment);
    struct launch_context context = launch_preview(spec, "", 0, NULL, &environment);
    context.folder = folder;
    context.for_display = false;
    if (launch_add_items_path(spec, &context, &path, err) < 0)
        return -1;
    if (launch_lists_prepared(spec) ||
        (spec->capabilities.remote_filesystem &&
         snapshot_paths_leads_outside(&run_request->snapshot, buf_str(&path)))) {
        item_count->note = launch_lists_prepared(spec) ? AFTER_PREPARE : ON_THE_CLUSTER;
        return 0;
    }

    counter->snapshot = spec->capabilities.remote_filesystem ? &run_request->snapshot : NULL;
    int result = spec->items.from == ITEMS_GLOB
                     ? list_glob(spec, folder, buf_str(&path), counter, err)
                     : list_lines(spec, folder, buf_str(&path), counter, err);
    if (!spec->has_prepare)
        return result;
    if (result < 0)
        item_count_free(item_count);
    item_count->note =
        result < 0 ? AFTER_PREPARE : "Its items are listed after prepare; these are there now.";
    return 0;
}

int item_count_make(const struct run_request *run_request, int64_t batches,
                    struct item_count *item_count, struct error *err)
{
    const struct spec_items *items = &run_request->spec->items;
    struct counter counter = { item_count, .wanted = batches * items->batch };
    if (items->from == ITEMS_REDIS)
        item_count->note = "Its items are taken from Redis as it runs.";
    for (size_t i = 0; i < items->list.len; i++)
        if (count_item(&counter, items->list.items[i], err) < 0)
            return -1;
    return spec_needs_listing(run_request->spec) ? list_files(run_request, &counter, err) : 0;
}

struct strlist item_count_batch(const struct item_count *item_count, const struct spec *spec,
                                int64_t batch)
{
    size_t start = (size_t)(batch * spec->items.batch);
    if (start >= item_count->first.len)
        return (struct strlist){ 0 };
    return (struct strlist){ item_count->first.items + start,
                             MIN(item_count->first.len - start, (size_t)spec->items.batch) };
}

void item_count_free(struct item_count *item_count)
{
    strlist_free(&item_count->first);
    *item_count = (struct item_count){ 0 };
}
