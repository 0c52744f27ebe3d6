#include "platform/kubernetes/api/rest_config.h"

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "platform/kubernetes/api/kubeconfig.h"

static bool is_set(const char *text)
{
    return text && *text;
}

static void describe(struct rest_config *config)
{
    const struct url *server = &config->cluster.server;
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "%s://%s:%s%s", server->scheme, server->host, server->port, server->path);
    config->target.server = arena_strdup(&config->arena, buf_str(&text));

    buf_set_len(&text, 0);
    buf_addf(&text, "the cluster at %s", config->target.server);
    if (is_set(config->target.context))
        buf_addf(&text, " (context \"%s\")", config->target.context);
    config->label = arena_strdup(&config->arena, buf_str(&text));
}

static int read_account_file(struct arena *arena, const char *folder, const char *name,
                             const char **out, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, REST_CONFIG_MAX_FILE_BYTES, &text, err) < 0)
        return error_set(err, ERR_SYSTEM,
                         "this pod has no service account: %s; set "
                         "automountServiceAccountToken to true",
                         err->message);
    *out = arena_strdup(arena, buf_str(&text));
    return 0;
}

int rest_config_load_in_cluster(const char *folder, struct rest_config *config, struct error *err)
{
    struct arena *arena = &config->arena;
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!is_set(host) || !is_set(port))
        return error_set(err, ERR_SYSTEM,
                         "this is not a pod: KUBERNETES_SERVICE_HOST or _PORT is not set");
    AUTO_FREE char *url = xasprintf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    if (!url_parse(arena, url, "https", &config->cluster.server))
        return error_set(err, ERR_SYSTEM, "KUBERNETES_SERVICE_HOST and _PORT make no address: %s",
                         url);

    const char *namespace;
    if (read_account_file(arena, folder, "ca.crt", &config->cluster.ca_pem, err) < 0 ||
        read_account_file(arena, folder, "namespace", &namespace, err) < 0)
        return -1;
    AUTO_FREE char *token_file = xasprintf("%s/token", folder);
    config->user.token_file = arena_strdup(arena, token_file);
    config->target = (struct kube_target){
        .files = "",
        .context = "",
        .namespace = arena_strndup(arena, namespace, strcspn(namespace, "\n")),
    };
    describe(config);
    return 0;
}

static char *choose_files(const struct kube_target *wanted)
{
    const char *files = is_set(wanted->files) ? wanted->files : getenv("KUBECONFIG");
    const char *home = getenv("HOME");
    return is_set(files) ? xstrdup(files) : xasprintf("%s/.kube/config", home ? home : "");
}

static bool can_use_service_account(const struct kube_target *wanted)
{
    return !is_set(wanted->files) && !is_set(wanted->context) &&
           is_set(getenv("KUBERNETES_SERVICE_HOST")) &&
           access(SERVICE_ACCOUNT_DIR "/token", F_OK) == 0;
}

static int load_kubeconfig_or_account(const struct kube_target *wanted, struct rest_config *config,
                                      struct error *err)
{
    AUTO_FREE char *files = choose_files(wanted);
    if (kubeconfig_load(files, is_set(wanted->context) ? wanted->context : NULL, config, err) ==
        0) {
        describe(config);
        return 0;
    }
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    if (can_use_service_account(wanted))
        return rest_config_load_in_cluster(SERVICE_ACCOUNT_DIR, config, err);
    return error_set(err, ERR_INVALID,
                     "%s; get one from the cluster's provider or administrator, and set "
                     "KUBECONFIG to its path",
                     err->message);
}

int rest_config_load(const struct kube_target *wanted, struct rest_config *config,
                     struct error *err)
{
    if (load_kubeconfig_or_account(wanted, config, err) < 0)
        return -1;
    if (is_set(wanted->namespace))
        config->target.namespace = arena_strdup(&config->arena, wanted->namespace);
    if (!is_set(config->target.namespace))
        config->target.namespace = "default";
    return 0;
}

void rest_config_free(struct rest_config *config)
{
    strlist_free(&config->user.impersonation);
    strlist_free(&config->user.plugin.argv);
    strlist_free(&config->user.plugin.env);
    json_decref(config->user.plugin.cluster_info);
    arena_free(&config->arena);
}
