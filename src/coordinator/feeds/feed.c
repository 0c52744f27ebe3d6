#include "coordinator/feeds/feed.h"

#include "coordinator/feeds/list_feed.h"
#include "coordinator/feeds/redis_feed.h"
#include "engine/batch/batch_schedule.h"
#include "engine/batch/item_batching.h"

struct feed *feed_new(struct feed_config config)
{
    const struct spec *spec = config.run->revision->spec;
    if (spec->kind != SPEC_QUEUE)
        return NULL;
    return spec->items.from == ITEMS_REDIS ? redis_feed_new(config) : list_feed_new(config);
}

int64_t feed_step(struct feed *feed, int64_t now_ms)
{
    return feed ? feed->ops->step(feed, now_ms) : NEVER_MS;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    strlist_free(&feed->run->engine.batch.item_buffer.ready);
    feed->ops->free(feed);
}

int64_t feed_count_needed(const struct feed *feed, int64_t now_ms)
{
    const struct engine *engine = &feed->run->engine;
    return item_batching_count_items_needed(engine, batch_count_startable(engine, now_ms));
}
