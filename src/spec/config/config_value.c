#include "spec/config/config_value.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

struct config_value *config_value_new(struct arena *arena, enum config_kind kind)
{
    struct config_value *value = arena_alloc(arena, sizeof(*value));
    value->kind = kind;
    return value;
}

struct config_value *config_value_new_text(struct arena *arena, const char *text, size_t len)
{
    struct config_value *value = config_value_new(arena, CONFIG_SCALAR);
    value->text = memcpy(arena_alloc(arena, len + 1), text, len);
    value->len = len;
    return value;
}

struct config_value *config_value_new_literal(struct arena *arena, const json_t *value)
{
    AUTO_FREE char *text = json_format_for_yaml(value);
    struct config_value *scalar = config_value_new_text(arena, text, strlen(text));
    scalar->is_null = json_is_null(value);
    return scalar;
}

void config_value_append(struct arena *arena, struct config_value *container,
                         struct config_member member)
{
    struct config_member *added = arena_alloc(arena, sizeof(*added));
    *added = member;
    added->next = NULL;
    *(container->last ? &container->last->next : &container->first) = added;
    container->last = added;
    container->count++;
}

struct config_member *config_value_find(const struct config_value *container, const char *name)
{
    int64_t index = -1;
    if (container->kind == CONFIG_LIST && !number_parse_int(name, &index))
        return NULL;
    struct config_member *found = NULL;
    int64_t position = 0;
    for (struct config_member *member = container->first; member; member = member->next)
        if (position++ == index || text_equal(member->name, name))
            found = member;
    return found;
}
