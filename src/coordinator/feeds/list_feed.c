#include "coordinator/feeds/list_feed.h"

#include <errno.h>
#include <stdio.h>

struct list_feed {
    struct feed feed;
    const struct artifact_store *artifacts;
    FILE *file; /* at the next item to give the engine; NULL until there is a list */
    char *item;
    size_t item_cap;
};

/* An item that lacks its zero byte was cut short, and does not count. */
static bool read_item(struct list_feed *self)
{
    ssize_t len = getdelim(&self->item, &self->item_cap, '\0', self->file);
    return len > 0 && self->item[len - 1] == '\0';
}

static int open_list(struct list_feed *self, struct error *err)
{
    struct run_record *record = &self->feed.run->engine.run;
    AUTO_FREE char *path = NULL;
    if (artifact_store_open_items(self->artifacts, record->batch.listed, &self->file, &path, err) <
        0)
        return -1;

    int64_t count = 0;
    off_t next = 0;
    while (read_item(self))
        if (++count == record->batch.items_used)
            next = ftello(self->file);
    if (ferror(self->file) || fseeko(self->file, next, SEEK_SET) < 0)
        return error_errno(err, errno, "read %s", path);
    if (record->batch.items_known != UNCOUNTED && record->batch.items_known != count)
        return error_set(err, ERR_SYSTEM, "%s is damaged", path);
    record->batch.items_known = count;
    return 0;
}

static int add_items(struct list_feed *self, int64_t now_ms, struct error *err)
{
    struct engine *engine = &self->feed.run->engine;
    const struct spec *spec = engine->rules.spec;
    struct strlist *ready = &engine->batch.item_buffer.ready;
    if (!spec_needs_listing(spec))
        engine->run.batch.items_known = (int64_t)spec->items.list.len;
    else if (!self->file && open_list(self, err) < 0)
        return -1;

    int64_t next = engine->run.batch.items_used + (int64_t)ready->len;
    int64_t end = MIN(next + feed_count_needed(&self->feed, now_ms), engine->run.batch.items_known);
    for (; next < end; next++) {
        if (self->file && !read_item(self))
            return ferror(self->file)
                       ? error_errno(err, errno, "read the list of items")
                       : error_set(err, ERR_SYSTEM, "the list of items is cut short");
        strlist_add(ready, self->file ? self->item : spec->items.list.items[next]);
    }
    return 0;
}

static int64_t list_feed_step(struct feed *feed, int64_t now_ms)
{
    const struct engine *engine = &feed->run->engine;
    struct error err;
    if (!engine_needs_listing(engine) && !engine_is_halting(engine) &&
        add_items((struct list_feed *)feed, now_ms, &err) < 0)
        loaded_run_halt(feed->run, &err);
    return NEVER_MS;
}

static void list_feed_free(struct feed *feed)
{
    struct list_feed *self = (struct list_feed *)feed;
    if (self->file)
        fclose(self->file);
    free(self->item);
    free(self);
}

static const struct feed_ops list_feed_ops = { .step = list_feed_step, .free = list_feed_free };

struct feed *list_feed_new(struct feed_config config)
{
    struct list_feed *self = xmalloc(sizeof(*self));
    *self =
        (struct list_feed){ .feed = { &list_feed_ops, config.run }, .artifacts = config.artifacts };
    return &self->feed;
}
