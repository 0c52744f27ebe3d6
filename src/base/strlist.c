#include "base/strlist.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"

void strlist_push(struct strlist *list, char *text)
{
    list->items = xgrow(list->items, list->len + 1, sizeof(char *));
    list->items[list->len++] = text;
    list->items[list->len] = NULL;
}

void strlist_add(struct strlist *list, const char *text)
{
    strlist_push(list, xstrdup(text));
}

void strlist_addf(struct strlist *list, const char *format, ...)
{
    struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    strlist_push(list, buf_steal(&text));
}

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
    for (size_t i = 0; i < more->len; i++)
        strlist_add(list, more->items[i]);
}

void strlist_drop(struct strlist *list, size_t count)
{
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        free(list->items[i]);
    list->len -= count;
    memmove(list->items, list->items + count, (list->len + 1) * sizeof(*list->items));
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
    if (list->len > 1)
        qsort((void *)list->items, list->len, sizeof(char *), compare_items);
}

bool strlist_has(const struct strlist *list, const char *text)
{
    for (size_t i = 0; i < list->len; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

static char **find_variable(const struct strlist *list, const char *name, size_t name_len)
{
    for (size_t i = 0; i < list->len; i++)
        if (strncmp(list->items[i], name, name_len) == 0 && list->items[i][name_len] == '=')
            return &list->items[i];
    return NULL;
}

const char *strlist_getenv(const struct strlist *list, const char *name)
{
    size_t name_len = strlen(name);
    char **entry = find_variable(list, name, name_len);
    return entry ? *entry + name_len + 1 : NULL;
}

void strlist_putenv(struct strlist *list, const char *entry)
{
    char **old = find_variable(list, entry, strcspn(entry, "="));
    if (old)
        xstrset(old, entry);
    else
        strlist_add(list, entry);
}

void strlist_add_environ(struct strlist *list)
{
    for (char **entry = environ; *entry; entry++)
        strlist_add(list, *entry);
}

void strlist_free(struct strlist *list)
{
    for (size_t i = 0; i < list->len; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){ 0 };
}
