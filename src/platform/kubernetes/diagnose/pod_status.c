#include "platform/kubernetes/diagnose/pod_status.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/names.h"

#define LONGEST_QUOTE 400
#define LONG_WAIT_MS (2 * MINUTE_MS)

const char *pod_status_text(const json_t *object, const char *path)
{
    const char *text = json_text_at(object, path);
    return text ? text : "";
}

bool pod_status_is(const json_t *object, const char *path, const char *value)
{
    return text_equal(pod_status_text(object, path), value);
}

bool pod_status_mentions(const char *text, const char *phrases)
{
    for (;; phrases++) {
        size_t len = strcspn(phrases, "|");
        if (memmem(text, strlen(text), phrases, len))
            return true;
        phrases += len;
        if (!*phrases)
            return false;
    }
}

char *pod_status_between(const char *text, const char *before, const char *stops)
{
    const char *start = strstr(text, before);
    if (!start)
        return xstrdup("");
    start += strlen(before);
    return xstrndup(start, strcspn(start, stops));
}

const char *pod_status_last_line(const char *text)
{
    const char *line = text;
    for (const char *at = text; (at = strchr(at, '\n')) && *++at;)
        line = at;
    return line;
}

const char *pod_status_innermost(const char *error)
{
    for (const char *colon; (colon = strstr(error, ": "));)
        error = colon + 2;
    return error;
}

const json_t *pod_status_condition(const json_t *object, const char *type, const char *status)
{
    const json_t *condition = pod_merge_find(json_at(object, "status.conditions"), "type", type);
    return pod_status_is(condition, "status", status) ? condition : NULL;
}

const json_t *pod_status_container(const json_t *pod)
{
    return pod_merge_find(json_at(pod, "status.containerStatuses"), "name", POD_CONTAINER);
}

/* A kubelet changes both conditions together; the node controller changes only the one. */
bool pod_status_node_lost(const json_t *pod)
{
    return pod_status_condition(pod, "Ready", "False") &&
           pod_status_condition(pod, "ContainersReady", "True");
}

/* Times are RFC 3339 in UTC, so they sort as text. */
static const char *time_of(const json_t *event)
{
    static const char *const paths[] = { "series.lastObservedTime", "lastTimestamp", "eventTime" };
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        if (json_text_at(event, paths[i]))
            return json_text_at(event, paths[i]);
    return "";
}

const json_t *pod_status_event(const struct evidence *evidence, const char *reasons,
                               const char *phrases)
{
    AUTO_FREE char *wanted = xasprintf("|%s|", reasons);
    const json_t *newest = NULL;
    for (size_t i = 0; i < json_array_size(evidence->events); i++) {
        const json_t *event = json_array_get(evidence->events, i);
        AUTO_FREE char *reason = xasprintf("|%s|", pod_status_text(event, "reason"));
        if (strstr(wanted, reason) &&
            pod_status_mentions(pod_status_text(event, "message"), phrases) &&
            strcmp(time_of(event), time_of(newest)) >= 0)
            newest = event;
    }
    return newest;
}

bool pod_status_waited_long(const struct evidence *evidence)
{
    return evidence->waited_ms >= LONG_WAIT_MS;
}

int pod_status_quote_len(const char *text)
{
    size_t len = strnlen(text, LONGEST_QUOTE);
    while (len > 0 && strchr(". \n", text[len - 1]))
        len--;
    return (int)len;
}

enum outlook pod_status_conclude(struct buf *out, enum outlook outlook, const char *format, ...)
{
    AUTO(buf_free) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    text_add_printable(out, buf_str(&text), text.len);
    return outlook;
}
