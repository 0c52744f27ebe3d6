#include "platform/kubernetes/api/credential_cache.h"

#include <ctype.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/test_override.h"
#include "http/header_values.h"
#include "platform/kubernetes/api/exec_plugin.h"

#define TOKEN_FILE_TTL_MS MINUTE_MS

struct credential_cache {
    const struct rest_config *config;
    int lock_fd; /* guards the fields below; unlike with a mutex, waiting can be cancelled */
    struct kube_credential current;
    int64_t renewals;
};

int credential_cache_new(const struct rest_config *config, struct credential_cache **out,
                         struct error *err)
{
    int lock_fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (lock_fd < 0)
        return error_errno(err, errno, "make an eventfd");
    *out = xmalloc(sizeof(**out));
    **out = (struct credential_cache){ .config = config, .lock_fd = lock_fd };
    return 0;
}

static int read_token_file(const char *path, struct kube_credential *credential, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, REST_CONFIG_MAX_FILE_BYTES, &text, err) < 0)
        return error_set(err, ERR_SYSTEM, "%s; log in again, to have the token written there",
                         err->message);
    while (text.len > 0 && isspace((unsigned char)text.data[text.len - 1]))
        buf_set_len(&text, text.len - 1);
    const char *token = buf_str(&text);
    while (isspace((unsigned char)*token))
        token++;
    if (!*token || !http_is_valid_header_value(token))
        return error_set(err, ERR_SYSTEM,
                         "%s does not hold a token on one line; log in again, to have one written "
                         "there",
                         path);
    free(credential->authorization);
    credential->authorization = xasprintf("Bearer %s", token);
    return 0;
}

static int renew(const struct rest_user *user, struct cancel cancel,
                 struct kube_credential *credential, struct error *err)
{
    if (user->plugin.argv.len > 0)
        return exec_plugin_run(&user->plugin, cancel, credential, err);

    xstrset(&credential->certificate, user->certificate);
    xstrset(&credential->key, user->key);
    if (user->token_file) {
        /* Keep using the previous token while the file is being replaced. */
        if (read_token_file(user->token_file, credential, err) < 0 && !credential->authorization)
            return -1;
        credential->expires_ms =
            clock_wall_ms() + test_override_int("KUBE_TOKEN_MS", TOKEN_FILE_TTL_MS);
        return 0;
    }
    free(credential->authorization);
    credential->authorization = user->token        ? xasprintf("Bearer %s", user->token)
                                : user->basic_auth ? xstrdup(user->basic_auth)
                                                   : NULL;
    credential->expires_ms = NEVER_MS;
    return 0;
}

static int get_locked(struct credential_cache *cache, struct cancel cancel,
                      struct kube_credential *credential, struct error *err)
{
    struct kube_credential *current = &cache->current;
    if (credential->serial == current->serial)
        current->expires_ms = 0;
    if (clock_wall_ms() >= current->expires_ms) {
        if (renew(&cache->config->user, cancel, current, err) < 0)
            return error_wrap(err, "cannot log in to %s", cache->config->label);
        current->serial = ++cache->renewals;
    }
    kube_credential_copy(credential, current);
    return 0;
}

int credential_cache_get(struct credential_cache *cache, struct cancel cancel,
                         struct kube_credential *credential, struct error *err)
{
    eventfd_t lock;
    while (eventfd_read(cache->lock_fd, &lock) < 0)
        if (thread_wait(cache->lock_fd, NEVER_MS, cancel, err) < 0)
            return -1;
    int result = get_locked(cache, cancel, credential, err);
    eventfd_write(cache->lock_fd, lock);
    return result;
}

bool credential_cache_can_renew(const struct credential_cache *cache)
{
    return cache->config->user.token_file || cache->config->user.plugin.argv.len > 0;
}

void credential_cache_explain_rejection(const struct credential_cache *cache,
                                        const struct kube_credential *credential, struct error *err)
{
    const struct rest_config *config = cache->config;
    int64_t end_ms = kube_credential_certificate_expiry_ms(credential);
    AUTO(buf_free) struct buf why = { 0 };
    if (end_ms < clock_wall_ms()) {
        time_t end = end_ms / SECOND_MS;
        struct tm parts;
        char date[32];
        strftime(date, sizeof(date), "%F %R UTC", gmtime_r(&end, &parts));
        buf_addf(&why, "the client certificate expired on %s; get a new one, or a new kubeconfig",
                 date);
    } else if (config->user.plugin.argv.len > 0) {
        buf_addf(&why, "what %s gives has expired or is not valid there; ",
                 config->user.plugin.argv.items[0]);
        buf_adds(&why, "log in again with the provider's own tool");
    } else if (config->user.token_file) {
        buf_addf(&why, "the token in %s has expired or is not valid there; replace it",
                 config->user.token_file);
    } else if (credential->authorization || credential->certificate) {
        buf_adds(&why,
                 "the credential has expired or is not valid there; log in again, or get a new "
                 "kubeconfig");
    } else if (url_is_secure(&config->cluster.server)) {
        buf_adds(&why, "the context has no credentials; log in, or get a new kubeconfig");
    } else {
        buf_adds(&why, "credentials are never sent over http://; use the server's https:// URL");
    }
    error_record(err, ERR_SYSTEM, "cannot log in to %s: %s", config->label, buf_str(&why));
}

void credential_cache_free(struct credential_cache *cache)
{
    if (!cache)
        return;
    fd_close(&cache->lock_fd);
    kube_credential_free(&cache->current);
    free(cache);
}
