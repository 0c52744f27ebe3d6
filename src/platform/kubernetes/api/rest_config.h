/* The settings for talking to one cluster as one user, like client-go's rest.Config. Whatever is
 * not set is NULL. */
#pragma once

#include "http/url.h"
#include "platform/kubernetes/api/client.h"

#define REST_CONFIG_MAX_FILE_BYTES (4 * MIB)

struct rest_cluster {
    struct url server;
    const char *server_name; /* the name to verify in the certificate, if not the server's host */
    const char *ca_pem;      /* without it, the system's authorities are trusted */
    bool insecure;
    const struct url *proxy;
};

enum exec_interactive_mode {
    EXEC_INTERACTIVE_NEVER,
    EXEC_INTERACTIVE_IF_AVAILABLE,
    EXEC_INTERACTIVE_ALWAYS,
};

/* An exec plugin: a program that prints a credential. */
struct exec_config {
    const char *api_version;
    struct strlist argv; /* empty if there is no plugin */
    struct strlist env;  /* NAME=VALUE, added to this process's environment */
    const char *install_hint;
    enum exec_interactive_mode interactive_mode;
    json_t *cluster_info; /* set only with provideClusterInfo */
};

struct rest_user {
    const char *token;
    const char *token_file;
    const char *basic_auth;  /* the whole Authorization value, for Basic authentication */
    const char *certificate; /* PEM, as is the key */
    const char *key;
    struct exec_config plugin;
    struct strlist impersonation; /* whole header lines */
};

/* A zeroed struct is empty. It owns all that it points to. */
struct rest_config {
    struct arena arena;
    struct kube_target target;
    const char *label; /* for messages: the cluster at https://host:443 (context "name") */
    struct rest_cluster cluster;
    struct rest_user user;
};

/* Fills an empty `config` from the kubeconfig or, in a pod that has none, from the service account.
 * The caller frees `config` even after a failure. */
MUST_CHECK int rest_config_load(const struct kube_target *wanted, struct rest_config *config,
                                struct error *err);

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

/* Fills an empty `config` from a pod's environment and the service account mounted at `folder`. */
MUST_CHECK int rest_config_load_in_cluster(const char *folder, struct rest_config *config,
                                           struct error *err);

void rest_config_free(struct rest_config *config);
DEFINE_AUTO_STRUCT(struct rest_config, rest_config_free)
