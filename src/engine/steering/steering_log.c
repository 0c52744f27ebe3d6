#include "engine/steering/steering_log.h"

#include <string.h>

#include "base/text.h"

#define MAX_TEXT_BYTES 240
#define MAX_NAME_BYTES 80

/* Returns a new string that is safe for a terminal, or JSON null for NULL. */
static json_t *shorten(const char *text, size_t most)
{
    if (!text)
        return json_null();
    AUTO(buf_free) struct buf printable = { 0 };
    text_add_printable(&printable, text, strlen(text));
    if (printable.len > most) {
        while (!text_is_utf8(printable.data, most))
            most--;
        buf_set_len(&printable, most);
        buf_adds(&printable, "...");
    }
    return json_string(buf_str(&printable));
}

json_t *steering_log_read(const struct engine *engine)
{
    json_t *entries = engine->run.steering ? json_loads(engine->run.steering, 0, NULL) : NULL;
    return entries ? entries : json_array();
}

void steering_log_add(struct engine *engine, struct steering_change change, int64_t now_ms)
{
    json_t *tasks = json_array();
    for (size_t i = 0; i < MIN(change.task_count, STEERING_LOG_TASKS); i++)
        json_array_append_new(tasks, json_integer(change.tasks[i]));
    json_t *entry = json_pack("{so so so ss so so sI}", "id", shorten(change.id, MAX_NAME_BYTES),
                              "at", json_time(now_ms), "by", shorten(change.by, MAX_NAME_BYTES),
                              "action", change.action, "text", shorten(change.text, MAX_TEXT_BYTES),
                              "tasks", tasks, "task_count", (json_int_t)change.task_count);
    const char *by = json_get_text(entry, "by");
    engine_notice(engine, now_ms, "%s%s%s", by ? by : "", by ? " " : "",
                  json_get_text(entry, "text"));

    AUTO_JSON json_t *entries = steering_log_read(engine);
    json_array_append_new(entries, entry);
    if (json_array_size(entries) > STEERING_LOG_ENTRIES)
        json_array_remove(entries, 0);
    free(engine->run.steering);
    engine->run.steering = json_format(entries);
    engine->dirty = true;
}

json_t *steering_log_find(const struct engine *engine, const char *id)
{
    AUTO_JSON json_t *entries = steering_log_read(engine);
    for (size_t i = json_array_size(entries); i-- > 0;)
        if (text_equal(json_get_text(json_array_get(entries, i), "id"), id))
            return json_incref(json_array_get(entries, i));
    return NULL;
}

bool steering_log_has(const struct engine *engine, const char *id)
{
    AUTO_JSON json_t *entry = id ? steering_log_find(engine, id) : NULL;
    return entry != NULL;
}
