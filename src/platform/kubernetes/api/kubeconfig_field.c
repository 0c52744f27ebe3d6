#include "platform/kubernetes/api/kubeconfig_field.h"

#include <string.h>

#include "base/base64.h"
#include "base/fs.h"
#include "platform/kubernetes/api/rest_config.h"

static const struct node *find(const struct node *map, const char *key)
{
    const struct node *member = node_member(map, key);
    return member && member->kind != NODE_NULL ? member : NULL;
}

int kubeconfig_get_node(const struct node *map, const char *key, enum node_kind kind,
                        const struct node **out, struct error *err)
{
    static const char *const names[] = {
        [NODE_BOOL] = "true or false",
        [NODE_LIST] = "a list",
        [NODE_MAP] = "a map",
    };
    const struct node *member = find(map, key);
    if (member && member->kind != kind)
        return node_error(err, member, "expected %s", names[kind]);
    *out = member;
    return 0;
}

int kubeconfig_get_bool(const struct node *map, const char *key, bool *out, struct error *err)
{
    const struct node *member;
    if (kubeconfig_get_node(map, key, NODE_BOOL, &member, err) < 0)
        return -1;
    *out = member && member->integer;
    return 0;
}

static int check_text(const struct node *node, struct error *err)
{
    return node->text ? 0 : node_error(err, node, "expected text; put it in quotes");
}

int kubeconfig_get_text(const struct node *map, const char *key, const char **out,
                        struct error *err)
{
    const struct node *member = find(map, key);
    if (member && check_text(member, err) < 0)
        return -1;
    *out = member && *member->text ? member->text : NULL;
    return 0;
}

int kubeconfig_get_texts(const struct node *map, const char *key, struct strlist *out,
                         struct error *err)
{
    const struct node *list;
    if (kubeconfig_get_node(map, key, NODE_LIST, &list, err) < 0)
        return -1;
    for (const struct node *item = list ? list->first : NULL; item; item = item->next) {
        if (check_text(item, err) < 0)
            return -1;
        strlist_add(out, item->text);
    }
    return 0;
}

int kubeconfig_get_path(struct arena *arena, const struct node *map, const char *key,
                        const char **out, struct error *err)
{
    if (kubeconfig_get_text(map, key, out, err) < 0)
        return -1;
    if (*out && **out != '/') {
        const char *file = map->location.origin;
        AUTO_FREE char *path = xasprintf("%.*s/%s", (int)(strrchr(file, '/') - file), file, *out);
        *out = arena_strdup(arena, path);
    }
    return 0;
}

int kubeconfig_get_pem(struct arena *arena, const struct node *map, const char *key,
                       const char **out, struct error *err)
{
    AUTO_FREE char *data_key = xasprintf("%s-data", key);
    const char *path;
    const char *data;
    if (kubeconfig_get_path(arena, map, key, &path, err) < 0 ||
        kubeconfig_get_text(map, data_key, &data, err) < 0)
        return -1;
    *out = NULL;
    if (!path && !data)
        return 0;

    const struct node *member = find(map, path ? key : data_key);
    if (path && data)
        return node_key_error(err, member, "%s is given too; remove one of them", data_key);
    /* The message leaves the path out, since it is a common mistake to put the key itself there. */
    AUTO(buf_free) struct buf pem = { 0 };
    if (path && fs_read(path, REST_CONFIG_MAX_FILE_BYTES, &pem, err) < 0)
        return node_error(err, member, "%s; correct the path, or give the contents as %s",
                          err->kind == ERR_NOT_FOUND ? "there is no such file"
                                                     : "the file cannot be read",
                          data_key);
    if (data && !base64_read(data, &pem))
        return node_error(err, member, "this is not base64; get the kubeconfig anew");
    if (!strstr(buf_str(&pem), "-----BEGIN "))
        return node_error(err, member, "this holds no PEM block; get the kubeconfig anew");
    *out = arena_strdup(arena, buf_str(&pem));
    return 0;
}
