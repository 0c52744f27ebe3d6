/* All that it takes to talk to one cluster as one user. What is not set is NULL. */
#pragma once

#include "http/url.h"
#include "platform/kubernetes/api/client.h"

#define ACCESS_MAX_FILE_BYTES (4 * MIB)

struct access_cluster {
    struct url server;
    const char *server_name; /* what the certificate must say, if not the server's host */
    const char *authority;   /* PEM; without it, the system's are trusted */
    bool insecure;
    const struct url *proxy;
};

enum plugin_terminal {
    PLUGIN_TERMINAL_NEVER,
    PLUGIN_TERMINAL_IF_AVAILABLE,
    PLUGIN_TERMINAL_ALWAYS,
};

/* A program that prints a credential. */
struct access_plugin {
    const char *api_version;
    struct strlist argv; /* empty if there is no plugin */
    struct strlist env;  /* NAME=VALUE, on top of this process's */
    const char *install_hint;
    enum plugin_terminal terminal;
    json_t *cluster_info; /* if it asks to be told */
};

struct access_user {
    const char *token;
    const char *token_file;
    const char *basic;       /* the whole Authorization value, for Basic authentication */
    const char *certificate; /* this and the key are PEM */
    const char *key;
    struct access_plugin plugin;
    struct strlist impersonation; /* whole header lines */
};

/* A zeroed one is empty and ready. */
struct access {
    struct arena arena;
    struct kube_place place;
    const char *label; /* for messages: the cluster at https://host:443 (context "name") */
    struct access_cluster cluster;
    struct access_user user;
};

/* Finds the kubeconfig, or in a pod without one the service account, and fills `access`. */
MUST_CHECK int access_load(const struct kube_place *wanted, struct access *access,
                           struct error *err);

#define ACCESS_ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

/* Fills `access` from a pod's variables, and the account that is mounted at `folder`. */
MUST_CHECK int access_load_account(const char *folder, struct access *access, struct error *err);

void access_free(struct access *access);
DEFINE_AUTO_STRUCT(struct access, access_free)
