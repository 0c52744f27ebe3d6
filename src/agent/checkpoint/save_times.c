#include "agent/checkpoint/save_times.h"

#include <ctype.h>

#include "agent/checkpoint/checkpoint_completeness.h"
#include "base/clock.h"

static const struct tree_entry *find_last_written(const struct tree *committed,
                                                  const struct tree *before, const struct tree *now)
{
    const struct tree_entry *last = NULL;
    bool with_extras = !checkpoint_completeness_has_checkpoint(now);
    for (size_t i = 0; i < now->len; i++) {
        const struct tree_entry *entry = &now->entries[i];
        if ((!last || entry->changed_ns > last->changed_ns) &&
            (with_extras || !commit_files_is_extra(entry->path)) && !tree_has_same(before, entry) &&
            checkpoint_completeness_is_new_save_file(committed, entry))
            last = entry;
    }
    return last;
}

static uint16_t hash_without_digits(const char *path)
{
    uint16_t hash = 0;
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        hash = isdigit(*at) ? hash : (uint16_t)(hash * 131 + *at);
    return hash;
}

static struct save_name find_name(struct save_times *times, const char *path)
{
    struct save_name name = { hash_without_digits(path), times->saved_ms,
                              MAX(times->saved_ms - times->scanned_ms, 0) };
    for (size_t i = 0; i < times->name_count; i++)
        if (times->names[i].hash == name.hash)
            return times->names[i];
    if (times->name_count < SAVE_TIMES_MAX_NAMES)
        times->names[times->name_count++] = name;
    return name;
}

void save_times_update(struct save_times *times, const struct tree *committed,
                       const struct tree *before, const struct tree *now, int64_t now_ms)
{
    const struct tree_entry *last = find_last_written(committed, before, now);
    if (last) {
        /* A file server's clock may differ from the worker's. */
        int64_t changed_ms = last->changed_ns / (SECOND_NS / SECOND_MS);
        times->saved_ms = MIN(MAX(changed_ms, times->scanned_ms), now_ms);
        times->name = find_name(times, last->path);
    }
    times->scanned_ms = now_ms;
}

void save_times_on_notice(struct save_times *times)
{
    times->name_count = 0;
    times->name.first_saved_ms = 0;
}
