#include "platform/kubernetes/api/kubeconfig.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "http/proxy_choice.h"
#include "platform/kubernetes/api/kubeconfig_field.h"
#include "platform/kubernetes/api/kubeconfig_user.h"
#include "yaml/document.h"
#include "yaml/expect.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* The root of each kubeconfig file in order of precedence, and their colon-separated paths. */
struct sources {
    struct node **maps;
    size_t len;
    struct buf paths;
};

static void sources_free(struct sources *sources)
{
    free(sources->maps);
    buf_free(&sources->paths);
}
DEFINE_AUTO_STRUCT(struct sources, sources_free)

/* Keeps only the line and column of the parser's message, since the rest may quote a credential. */
static int hide_syntax_error(const char *path, struct error *err)
{
    const char *after_path = text_after(err->message, path);
    const char *place = after_path ? after_path : "";
    int len = (int)strspn(place, ":0123456789");
    return error_set(err, ERR_INVALID,
                     "%s%.*s this is not valid YAML; correct it, or get the kubeconfig anew", path,
                     len, place);
}

static int add_source(struct arena *arena, struct sources *sources, const char *given,
                      struct error *err)
{
    AUTO_FREE char *cwd = given[0] == '/' ? NULL : getcwd(NULL, 0);
    if (given[0] != '/' && !cwd)
        return error_set(err, ERR_INVALID, "find %s: %s", given, strerror(errno));
    AUTO_FREE char *path = cwd ? xasprintf("%s/%s", cwd, given) : xstrdup(given);

    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, REST_CONFIG_MAX_FILE_BYTES, &text, err) < 0)
        return err->kind == ERR_NOT_FOUND
                   ? 0
                   : error_set(err, ERR_INVALID, "cannot use the kubeconfig: %s", err->message);
    const struct document_input input = {
        .text = buf_str(&text),
        .len = text.len,
        .origin = arena_strdup(arena, path),
        .has_lines = true,
    };
    struct node *root;
    if (document_parse(arena, &input, &root, err) < 0)
        return hide_syntax_error(path, err);
    if (root->kind != NODE_MAP && root->kind != NODE_NULL)
        return node_error(err, root, "this is not a kubeconfig; check the path");
    PUSH(sources->maps, sources->len, root);
    buf_addf(&sources->paths, "%s%s", sources->paths.len ? ":" : "", path);
    return 0;
}

/* Finds the first entry called `name`, where `what` is "cluster", "user" or "context". Sets `out`
 * to its body, or to an empty map if it has none. `referrer` is the node that holds the name, or
 * NULL if the name came from the caller. */
static int find_entry(struct arena *arena, const struct sources *sources, const char *what,
                      const char *name, const struct node *referrer, const struct node **out,
                      struct error *err)
{
    AUTO_FREE char *plural = xasprintf("%ss", what);
    AUTO(alternatives_free) struct alternatives others = { .suggestion.typed = name };
    bool any = false;
    for (size_t i = 0; i < sources->len; i++) {
        const struct node *list;
        if (kubeconfig_get_node(sources->maps[i], plural, NODE_LIST, &list, err) < 0)
            return -1;
        for (struct node *entry = list ? list->first : NULL; entry; entry = entry->next) {
            const char *entry_name;
            if (kubeconfig_get_text(entry, "name", &entry_name, err) < 0)
                return -1;
            if (text_equal(entry_name, name)) {
                if (kubeconfig_get_node(entry, what, NODE_MAP, out, err) < 0)
                    return -1;
                if (!*out)
                    *out = node_new(arena, NODE_MAP, entry->location);
                return 0;
            }
            if (entry_name) {
                alternatives_offer(&others, entry_name);
                any = true;
            }
        }
    }
    const char *remedy = any ? alternatives_remedy(&others) : "get the kubeconfig anew";
    if (referrer)
        return node_error(err, referrer, "there is no %s \"%s\"; %s", what, name, remedy);
    return error_set(err, ERR_INVALID, "%s: there is no %s \"%s\"; %s", buf_str(&sources->paths),
                     what, name, remedy);
}

static int find_context(const struct sources *sources, const char *name, struct rest_config *config,
                        const struct node **out, struct error *err)
{
    const struct node *referrer = NULL;
    for (size_t i = 0; !name && i < sources->len; i++) {
        referrer = node_member(sources->maps[i], "current-context");
        if (kubeconfig_get_text(sources->maps[i], "current-context", &name, err) < 0)
            return -1;
    }
    if (!name)
        return error_set(err, ERR_INVALID,
                         "%s: no context is current; set current-context there, or name a "
                         "context in a profile",
                         buf_str(&sources->paths));
    config->target.context = arena_strdup(&config->arena, name);
    return find_entry(&config->arena, sources, "context", name, referrer, out, err);
}

/* Finds the cluster or the user that a context refers to. Sets `out` to NULL if it names none. */
static int find_referenced(struct arena *arena, const struct sources *sources,
                           const struct node *context, const char *what, const struct node **out,
                           struct error *err)
{
    const char *name;
    *out = NULL;
    if (kubeconfig_get_text(context, what, &name, err) < 0)
        return -1;
    return name ? find_entry(arena, sources, what, name, node_member(context, what), out, err) : 0;
}

static int read_server(struct arena *arena, const struct node *map, struct rest_cluster *cluster,
                       struct error *err)
{
    const char *url;
    const char *proxy;
    if (kubeconfig_get_text(map, "server", &url, err) < 0 ||
        kubeconfig_get_text(map, "proxy-url", &proxy, err) < 0)
        return -1;
    if (!url)
        return node_error(err, map, "the cluster has no server; add its URL");
    struct url *server = &cluster->server;
    if (!url_parse(arena, url, "https", server) || !url_is_http(server))
        return node_error(err, node_member(map, "server"),
                          "expected a URL such as https://HOST:6443");

    if (!proxy)
        return proxy_from_environment(arena, server, &cluster->proxy, err);
    cluster->proxy = proxy_parse(arena, proxy);
    if (!cluster->proxy)
        return node_error(err, node_member(map, "proxy-url"),
                          "expected a URL that starts with http://, https:// or socks5://");
    return 0;
}

static int read_cluster(struct arena *arena, const struct node *map, struct rest_cluster *cluster,
                        struct error *err)
{
    if (read_server(arena, map, cluster, err) < 0 ||
        kubeconfig_get_text(map, "tls-server-name", &cluster->server_name, err) < 0 ||
        kubeconfig_get_pem(arena, map, "certificate-authority", &cluster->ca_pem, err) < 0 ||
        kubeconfig_get_bool(map, "insecure-skip-tls-verify", &cluster->insecure, err) < 0)
        return -1;
    if (cluster->insecure && cluster->ca_pem)
        return node_key_error(err, node_member(map, "insecure-skip-tls-verify"),
                              "a certificate authority is given too; remove one of them");

    const char *name = cluster->server_name;
    if (name && name[strspn(name, HOST_CHARACTERS)])
        return node_error(err, node_member(map, "tls-server-name"), "expected a host's name");
    return 0;
}

int kubeconfig_load(const char *files, const char *wanted_context, struct rest_config *config,
                    struct error *err)
{
    struct arena *arena = &config->arena;
    AUTO(sources_free) struct sources sources = { 0 };
    for (char *rest = arena_strdup(arena, files); rest;) {
        const char *path = strsep(&rest, ":");
        if (*path && add_source(arena, &sources, path, err) < 0)
            return -1;
    }
    if (sources.len == 0)
        return error_set(err, ERR_NOT_FOUND, "there is no kubeconfig at %s", files);
    config->target.files = arena_strdup(arena, buf_str(&sources.paths));

    const struct node *context;
    const struct node *cluster;
    const struct node *user;
    if (find_context(&sources, wanted_context, config, &context, err) < 0 ||
        kubeconfig_get_text(context, "namespace", &config->target.namespace, err) < 0 ||
        find_referenced(arena, &sources, context, "cluster", &cluster, err) < 0 ||
        find_referenced(arena, &sources, context, "user", &user, err) < 0)
        return -1;
    if (!cluster)
        return node_error(err, context, "the context names no cluster; add one");
    if (read_cluster(arena, cluster, &config->cluster, err) < 0)
        return -1;
    return kubeconfig_user_read(user, cluster, config, err);
}
