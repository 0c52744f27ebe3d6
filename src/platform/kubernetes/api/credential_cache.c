#include "platform/kubernetes/api/credential_cache.h"

#include <ctype.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/test_override.h"
#include "http/message.h"
#include "platform/kubernetes/api/exec_plugin.h"

#define TOKEN_FILE_LIFE_MS MINUTE_MS

struct login {
    const struct access *access;
    int turn_fd; /* a lock on the rest; unlike with a mutex, a wait for it can be cancelled */
    struct credential current;
    int64_t renewals;
};

int login_new(const struct access *access, struct login **out, struct error *err)
{
    int turn_fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (turn_fd < 0)
        return error_errno(err, errno, "make an eventfd");
    *out = xmalloc(sizeof(**out));
    **out = (struct login){ .access = access, .turn_fd = turn_fd };
    return 0;
}

static int read_token_file(const char *path, struct credential *credential, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, ACCESS_MAX_FILE_BYTES, &text, err) < 0)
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

static int renew(const struct access_user *user, struct cancel cancel,
                 struct credential *credential, struct error *err)
{
    if (user->plugin.argv.len > 0)
        return exec_plugin_run(&user->plugin, cancel, credential, err);

    xstrset(&credential->certificate, user->certificate);
    xstrset(&credential->key, user->key);
    if (user->token_file) {
        /* The last token will do while the file is being replaced. */
        if (read_token_file(user->token_file, credential, err) < 0 && !credential->authorization)
            return -1;
        credential->expires_ms =
            clock_wall_ms() + test_override_int("KUBE_TOKEN_MS", TOKEN_FILE_LIFE_MS);
        return 0;
    }
    free(credential->authorization);
    credential->authorization = user->token   ? xasprintf("Bearer %s", user->token)
                                : user->basic ? xstrdup(user->basic)
                                              : NULL;
    credential->expires_ms = NEVER_MS;
    return 0;
}

static int get_in_turn(struct login *login, struct cancel cancel, struct credential *credential,
                       struct error *err)
{
    struct credential *current = &login->current;
    if (credential->serial == current->serial)
        current->expires_ms = 0;
    if (clock_wall_ms() >= current->expires_ms) {
        if (renew(&login->access->user, cancel, current, err) < 0)
            return error_wrap(err, "cannot log in to %s", login->access->label);
        current->serial = ++login->renewals;
    }
    credential_copy(credential, current);
    return 0;
}

int login_get(struct login *login, struct cancel cancel, struct credential *credential,
              struct error *err)
{
    eventfd_t turn;
    while (eventfd_read(login->turn_fd, &turn) < 0)
        if (thread_wait(login->turn_fd, NEVER_MS, cancel, err) < 0)
            return -1;
    int result = get_in_turn(login, cancel, credential, err);
    eventfd_write(login->turn_fd, turn);
    return result;
}

bool login_can_renew(const struct login *login)
{
    return login->access->user.token_file || login->access->user.plugin.argv.len > 0;
}

void login_explain_refusal(const struct login *login, const struct credential *credential,
                           struct error *err)
{
    const struct access *access = login->access;
    int64_t end_ms = credential_certificate_end_ms(credential);
    AUTO(buf_free) struct buf why = { 0 };
    if (end_ms < clock_wall_ms()) {
        time_t end = end_ms / SECOND_MS;
        struct tm parts;
        char date[32];
        strftime(date, sizeof(date), "%F %R UTC", gmtime_r(&end, &parts));
        buf_addf(&why, "the client certificate expired on %s; get a new one, or a new kubeconfig",
                 date);
    } else if (access->user.plugin.argv.len > 0) {
        buf_addf(&why, "what %s gives has expired or is not valid there; ",
                 access->user.plugin.argv.items[0]);
        buf_adds(&why, "log in again with the provider's own tool");
    } else if (access->user.token_file) {
        buf_addf(&why, "the token in %s has expired or is not valid there; replace it",
                 access->user.token_file);
    } else if (credential->authorization || credential->certificate) {
        buf_adds(&why,
                 "the credential has expired or is not valid there; log in again, or get a new "
                 "kubeconfig");
    } else if (url_is_secure(&access->cluster.server)) {
        buf_adds(&why, "the context has no credentials; log in, or get a new kubeconfig");
    } else {
        buf_adds(&why, "credentials are never sent over http://; use the server's https:// URL");
    }
    error_record(err, ERR_SYSTEM, "cannot log in to %s: %s", access->label, buf_str(&why));
}

void login_free(struct login *login)
{
    if (!login)
        return;
    fd_close(&login->turn_fd);
    credential_free(&login->current);
    free(login);
}
