#include "platform/kubernetes/diagnose/kube_message.h"

#include <string.h>

#define MAX_QUOTE_BYTES 400

bool kube_message_contains_any(const char *text, const char *phrases)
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

char *kube_message_extract(const char *text, const char *before, const char *stops)
{
    const char *start = strstr(text, before);
    if (!start)
        return xstrdup("");
    start += strlen(before);
    return xstrndup(start, strcspn(start, stops));
}

const char *kube_message_last_line(const char *text)
{
    const char *line = text;
    for (const char *at = text; (at = strchr(at, '\n')) && *++at;)
        line = at;
    return line;
}

const char *kube_message_root_cause(const char *error)
{
    for (const char *colon; (colon = strstr(error, ": "));)
        error = colon + 2;
    return error;
}

int kube_message_quote_len(const char *text)
{
    size_t len = strnlen(text, MAX_QUOTE_BYTES);
    while (len > 0 && strchr(". \n", text[len - 1]))
        len--;
    return (int)len;
}
