#include "platform/kubernetes/api/kubeconfig_user.h"

#include <string.h>

#include "base/base64.h"
#include "http/header_values.h"
#include "http/url.h"
#include "platform/kubernetes/api/kubeconfig_field.h"
#include "yaml/expect.h"

#define PLUGIN_V1 "client.authentication.k8s.io/v1"
#define PLUGIN_V1BETA1 PLUGIN_V1 "beta1"
#define PLUGIN_EXTENSION "client.authentication.k8s.io/exec"

static int check_header_value(const struct node *node, const char *value, struct error *err)
{
    if (value && !http_is_valid_header_value(value))
        return node_error(err, node, "this holds a line break or a control character; remove it");
    return 0;
}

/* Adds a header for the member's text, or for each item if it is a list. */
static int add_headers(const struct node *map, const char *key, const char *header,
                       struct strlist *headers, struct error *err)
{
    const struct node *member = node_member(map, key);
    if (!member || member->kind == NODE_NULL)
        return 0;
    AUTO(strlist_free) struct strlist values = { 0 };
    if (member->text)
        strlist_add(&values, member->text);
    else if (kubeconfig_get_texts(map, key, &values, err) < 0)
        return -1;
    for (size_t i = 0; i < values.len; i++) {
        if (check_header_value(member, values.items[i], err) < 0)
            return -1;
        if (*values.items[i])
            strlist_addf(headers, "%s: %s", header, values.items[i]);
    }
    return 0;
}

static int read_impersonation(const struct node *map, struct strlist *headers, struct error *err)
{
    const struct node *extras;
    if (add_headers(map, "as", "Impersonate-User", headers, err) < 0 ||
        add_headers(map, "as-uid", "Impersonate-Uid", headers, err) < 0 ||
        add_headers(map, "as-groups", "Impersonate-Group", headers, err) < 0 ||
        kubeconfig_get_node(map, "as-user-extra", NODE_MAP, &extras, err) < 0)
        return -1;
    for (const struct node *extra = extras ? extras->first : NULL; extra; extra = extra->next) {
        AUTO(buf_free) struct buf header = { 0 };
        buf_adds(&header, "Impersonate-Extra-");
        url_add_escaped(&header, extra->key);
        if (add_headers(extras, extra->key, buf_str(&header), headers, err) < 0)
            return -1;
    }
    return 0;
}

static int read_certificate(struct arena *arena, const struct node *map, struct rest_user *user,
                            struct error *err)
{
    if (kubeconfig_get_pem(arena, map, "client-certificate", &user->certificate, err) < 0 ||
        kubeconfig_get_pem(arena, map, "client-key", &user->key, err) < 0)
        return -1;
    if (user->certificate && !user->key)
        return node_error(err, map, "the client certificate has no key; add client-key");
    return 0;
}

static int read_token(struct arena *arena, const struct node *map, struct rest_user *user,
                      struct error *err)
{
    if (kubeconfig_get_text(map, "token", &user->token, err) < 0 ||
        kubeconfig_get_path(arena, map, "tokenFile", &user->token_file, err) < 0)
        return -1;
    return check_header_value(node_member(map, "token"), user->token, err);
}

static int read_password(struct arena *arena, const struct node *map, struct rest_user *user,
                         struct error *err)
{
    const char *name;
    const char *password;
    if (kubeconfig_get_text(map, "username", &name, err) < 0 ||
        kubeconfig_get_text(map, "password", &password, err) < 0)
        return -1;
    if (!name)
        return 0;
    if (user->token || user->token_file)
        return node_key_error(err, node_member(map, "username"),
                              "a token is given too; remove one of them");
    AUTO_FREE char *basic_auth = http_basic_authorization(name, password ? password : "");
    user->basic_auth = arena_strdup(arena, basic_auth);
    return 0;
}

/* Reads the token that kubectl cached in an auth-provider entry. It cannot be renewed. */
static int read_provider(const struct node *provider, struct rest_user *user, struct error *err)
{
    const struct node *token = node_find(provider, "config.id-token");
    if (!token)
        token = node_find(provider, "config.access-token");
    if (!token || !token->text || !*token->text)
        return node_key_error(err, provider,
                              "this way of logging in is obsolete; get a kubeconfig that uses an "
                              "exec plugin, such as gke-gcloud-auth-plugin or kubelogin");
    user->token = token->text;
    return check_header_value(token, user->token, err);
}

static int read_plugin_command(struct arena *arena, const struct node *exec,
                               struct exec_config *plugin, struct error *err)
{
    const char *command;
    const struct node *env;
    if (kubeconfig_get_text(exec, "command", &command, err) < 0 ||
        kubeconfig_get_node(exec, "env", NODE_LIST, &env, err) < 0)
        return -1;
    if (!command)
        return node_error(err, exec, "the plugin has no command; add one");
    if (strchr(command, '/') && kubeconfig_get_path(arena, exec, "command", &command, err) < 0)
        return -1;
    strlist_add(&plugin->argv, command);

    for (const struct node *entry = env ? env->first : NULL; entry; entry = entry->next) {
        const char *name;
        const char *value;
        if (kubeconfig_get_text(entry, "name", &name, err) < 0 ||
            kubeconfig_get_text(entry, "value", &value, err) < 0)
            return -1;
        if (!name)
            return node_error(err, entry, "expected a map with a name and a value");
        strlist_addf(&plugin->env, "%s=%s", name, value ? value : "");
    }
    return kubeconfig_get_texts(exec, "args", &plugin->argv, err);
}

static int read_interactive_mode(const struct node *exec, struct exec_config *plugin,
                                 struct error *err)
{
    const char *mode;
    if (kubeconfig_get_text(exec, "interactiveMode", &mode, err) < 0)
        return -1;
    if (!mode && text_equal(plugin->api_version, PLUGIN_V1))
        return node_error(err, exec, "interactiveMode is missing; set it to IfAvailable");
    if (!mode || text_equal(mode, "IfAvailable"))
        plugin->interactive_mode = EXEC_INTERACTIVE_IF_AVAILABLE;
    else if (text_equal(mode, "Never"))
        plugin->interactive_mode = EXEC_INTERACTIVE_NEVER;
    else if (text_equal(mode, "Always"))
        plugin->interactive_mode = EXEC_INTERACTIVE_ALWAYS;
    else
        return node_error(err, node_member(exec, "interactiveMode"),
                          "expected Never, IfAvailable or Always");
    return 0;
}

/* Fills `info` with what provideClusterInfo promises. */
static int add_cluster_info(json_t *info, const struct node *cluster, const char *ca_pem,
                            struct error *err)
{
    static const char *const keys[] = { "server", "tls-server-name", "proxy-url" };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        const struct node *member = node_find(cluster, keys[i]);
        if (member)
            json_object_set_new(info, keys[i], json_text(member->text));
    }
    const struct node *insecure = node_find(cluster, "insecure-skip-tls-verify");
    if (insecure && insecure->integer)
        json_object_set_new(info, insecure->key, json_true());
    if (ca_pem) {
        AUTO(buf_free) struct buf encoded = { 0 };
        base64_add(&encoded, ca_pem, strlen(ca_pem));
        json_object_set_new(info, "certificate-authority-data", json_text(buf_str(&encoded)));
    }

    const struct node *extensions = node_find(cluster, "extensions");
    for (struct node *entry = extensions ? extensions->first : NULL; entry; entry = entry->next) {
        const struct node *name = node_find(entry, "name");
        const struct node *body = node_find(entry, "extension");
        if (!name || !body || !text_equal(name->text, PLUGIN_EXTENSION))
            continue;
        AUTO(strlist_free) struct strlist warnings = { 0 };
        json_t *extension_config;
        if (expect_json(body, &warnings, &extension_config, err) < 0)
            return -1;
        json_object_set_new(info, "config", extension_config);
    }
    return 0;
}

static int read_plugin(const struct node *exec, const struct node *cluster,
                       struct rest_config *config, struct error *err)
{
    struct exec_config *plugin = &config->user.plugin;
    bool wants_cluster;
    if (kubeconfig_get_text(exec, "apiVersion", &plugin->api_version, err) < 0 ||
        kubeconfig_get_text(exec, "installHint", &plugin->install_hint, err) < 0 ||
        kubeconfig_get_bool(exec, "provideClusterInfo", &wants_cluster, err) < 0)
        return -1;
    if (!text_equal(plugin->api_version, PLUGIN_V1) &&
        !text_equal(plugin->api_version, PLUGIN_V1BETA1))
        return node_error(err, plugin->api_version ? node_member(exec, "apiVersion") : exec,
                          "the apiVersion must be " PLUGIN_V1 " or v1beta1; update the plugin, "
                          "and get the kubeconfig anew");
    if (read_plugin_command(&config->arena, exec, plugin, err) < 0 ||
        read_interactive_mode(exec, plugin, err) < 0)
        return -1;
    if (!wants_cluster)
        return 0;
    plugin->cluster_info = json_object();
    return add_cluster_info(plugin->cluster_info, cluster, config->cluster.ca_pem, err);
}

int kubeconfig_user_read(const struct node *user, const struct node *cluster,
                         struct rest_config *config, struct error *err)
{
    struct rest_user *out = &config->user;
    if (read_impersonation(user, &out->impersonation, err) < 0)
        return -1;
    if (!url_is_secure(&config->cluster.server))
        return 0;

    const struct node *exec;
    const struct node *provider;
    if (read_certificate(&config->arena, user, out, err) < 0 ||
        read_token(&config->arena, user, out, err) < 0 ||
        read_password(&config->arena, user, out, err) < 0 ||
        kubeconfig_get_node(user, "exec", NODE_MAP, &exec, err) < 0 ||
        kubeconfig_get_node(user, "auth-provider", NODE_MAP, &provider, err) < 0)
        return -1;
    if (out->token || out->token_file || out->basic_auth || out->certificate)
        return 0;
    if (exec)
        return read_plugin(exec, cluster, config, err);
    return provider ? read_provider(provider, out, err) : 0;
}
