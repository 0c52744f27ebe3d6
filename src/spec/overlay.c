#include "spec/overlay.h"

#include "base/text.h"
#include "spec/sweep/distribution.h"

enum overlay_level overlay_level_below(enum overlay_level level, const char *key)
{
    if (level == OVERLAY_PARAMETER_NAMES)
        return OVERLAY_PARAMETER;
    return level != OVERLAY_OTHER && text_equal(key, "parameters") ? OVERLAY_PARAMETER_NAMES
                                                                   : OVERLAY_OTHER;
}

static bool lists_values(const struct node *parameter)
{
    return node_find(parameter, "value") || node_find(parameter, "values");
}

/* A list of values replaces a range, and a range replaces a list. Merging would mix the two. */
static bool supersedes(const struct node *patch, const struct node *parameter)
{
    if (lists_values(patch))
        return true;
    for (const struct distribution_option *option = distribution_options; option->name; option++)
        if (option->type == DISTRIBUTION_OPTION_NUMBER && node_find(patch, option->name))
            return lists_values(parameter);
    return false;
}

/* The parameter keeps its `when`, unless the patch has one. */
static void replace_parameter(struct node *parameter, struct node *patch)
{
    struct node *when = node_member(parameter, "when");
    if (when && !node_member(patch, "when"))
        node_append(patch, when);
    node_replace(parameter, patch);
}

/* A null for a key that is not there is kept, so that a misspelled one is still reported. */
static void merge(struct node *map, struct node *patch, enum overlay_level level)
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
        else if (level == OVERLAY_PARAMETER_NAMES && supersedes(value, old))
            replace_parameter(old, value);
        else
            merge(old, value, overlay_level_below(level, value->key));
    }
}

void overlay_apply(struct node *root, struct node *patch)
{
    merge(root, patch, OVERLAY_TOP);
}
