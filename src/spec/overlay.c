#include "spec/overlay.h"

#include "base/text.h"
#include "spec/sweep/distribution.h"

enum level overlay_level_below(enum level level, const char *key)
{
    if (level == LEVEL_NAMES)
        return LEVEL_PARAMETER;
    return level != LEVEL_OTHER && text_equal(key, "parameters") ? LEVEL_NAMES : LEVEL_OTHER;
}

static bool lists_values(const struct node *parameter)
{
    return node_find(parameter, "value") || node_find(parameter, "values");
}

/* Values take the place of a range, and a range of values, where merging would mix the two. */
static bool supersedes(const struct node *patch, const struct node *parameter)
{
    if (lists_values(patch))
        return true;
    for (const struct distribution_option *option = distribution_options; option->name; option++)
        if (option->form == OPTION_NUMBER && node_find(patch, option->name))
            return lists_values(parameter);
    return false;
}

/* New values do not change when a parameter applies. */
static void replace_parameter(struct node *parameter, struct node *patch)
{
    struct node *when = node_member(parameter, "when");
    if (when && !node_member(patch, "when"))
        node_append(patch, when);
    node_replace(parameter, patch);
}

/* A null for a key that is not there is kept, so that a misspelled one is still reported. */
static void merge(struct node *map, struct node *patch, enum level level)
{
    for (struct node *value = patch->first, *next; value; value = next) {
        next = value->next;
        struct node *old = node_member(map, value->key);
        if (!old)
            node_append(map, value);
        else if (value->kind == NODE_NULL)
            node_replace(old, NULL);
        else if (old->kind != NODE_MAP || value->kind != NODE_MAP)
            node_replace(old, value);
        else if (level == LEVEL_NAMES && supersedes(value, old))
            replace_parameter(old, value);
        else
            merge(old, value, overlay_level_below(level, value->key));
    }
}

void overlay_apply(struct node *root, struct node *patch)
{
    merge(root, patch, LEVEL_TOP);
}
