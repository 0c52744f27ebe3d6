#include "image/registry.h"

#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/test_override.h"
#include "base/text.h"
#include "http/message.h"
#include "image/registry_auth.h"

#define MAX_FAILURES 6
#define FIRST_PAUSE_MS 250
#define MAX_RETRY_AFTER_MS (30 * SECOND_MS)
#define MAX_QUOTED_BYTES 300

struct registry registry_open(struct image_name name, bool pushes)
{
    return (struct registry){ .name = name, .pushes = pushes, .url = image_name_url(&name) };
}

void registry_close(struct registry *registry)
{
    session_free(&registry->session);
    free(registry->url);
    free(registry->authorization);
    free(registry->source);
    arena_free(&registry->arena);
}

/* A registry may decline a mount without a challenge, so the token has to be right beforehand. */
void registry_set_source(struct registry *registry, const char *repository)
{
    if (text_equal(registry->source, repository))
        return;
    xstrset(&registry->source, repository);
    if (repository && registry->challenge.scheme == CHALLENGE_BEARER)
        xstrset(&registry->authorization, NULL);
}

static void add_login_command(struct buf *out, const char *host)
{
    if (strstr(host, "-docker.pkg.dev") || strstr(host, "gcr.io"))
        buf_addf(out, "gcloud auth configure-docker %s", host);
    else if (strstr(host, ".dkr.ecr."))
        buf_addf(out, "aws ecr get-login-password | docker login -u AWS --password-stdin %s", host);
    else if (strstr(host, ".azurecr.io"))
        buf_addf(out, "az acr login --name %.*s", (int)strcspn(host, "."), host);
    else
        buf_addf(out, "docker login %s", host);
}

/* The error's message is the cause. */
static int deny(const struct registry *registry, struct error *err)
{
    const struct identity *identity = &registry->identity;
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "%s refuses to %s %s: %s. ", registry->name.host,
             registry->pushes ? "take a push to" : "give out", registry->name.repository,
             err->message);
    if (identity->source)
        buf_addf(&text, "The credentials from %s may be wrong, expired or short of that right",
                 identity->source);
    else
        buf_adds(&text, "No credentials for it were found");
    buf_addf(&text, "; %slog in with: ", registry->pushes ? "" : "check the image's name, or ");
    add_login_command(&text, registry->name.host);
    return error_set(err, ERR_DENIED, "%s", text.data);
}

static int find_identity(struct registry *registry, struct error *err)
{
    if (!registry->has_identity && docker_credentials_find(&registry->arena, registry->name.host,
                                                           &registry->identity, err) < 0)
        return -1;
    registry->has_identity = true;
    return 0;
}

static int log_in(struct registry *registry, struct error *err)
{
    AUTO(strlist_free) struct strlist scopes = { 0 };
    strlist_addf(&scopes, "repository:%s:pull%s", registry->name.repository,
                 registry->pushes ? ",push" : "");
    if (registry->source)
        strlist_addf(&scopes, "repository:%s:pull", registry->source);
    const struct registry_auth_request request = { registry->url, &registry->challenge,
                                                   &registry->identity, &scopes };
    xstrset(&registry->authorization, NULL);
    if (find_identity(registry, err) < 0)
        return -1;
    if (registry_auth_get(&registry->session, &request, &registry->authorization, err) == 0)
        return 0;
    return err->kind == ERR_DENIED ? deny(registry, err)
                                   : error_wrap(err, "log in to %s", registry->name.host);
}

static int explain(struct registry *registry, const struct registry_response *reply,
                   struct error *err)
{
    AUTO_JSON json_t *body = json_loads(buf_str(&reply->body), 0, NULL);
    const char *said = json_get_text(json_array_get(json_object_get(body, "errors"), 0), "message");
    AUTO(buf_free) struct buf cause = { 0 };
    buf_addf(&cause, "HTTP %d", reply->status);
    if (said)
        buf_addf(&cause, ", \"%.*s\"", MAX_QUOTED_BYTES, said);
    if ((reply->status == 401 || reply->status == 403) && !reply->is_foreign) {
        if (find_identity(registry, err) < 0)
            return -1;
        error_record(err, ERR_DENIED, "%s", cause.data);
        return deny(registry, err);
    }
    enum error_kind kind = reply->status == 404 ? ERR_NOT_FOUND : ERR_SYSTEM;
    if (http_status_is_transient(reply->status))
        kind = ERR_TRANSIENT;
    return error_set(err, kind, "%s%s answers %s", reply->is_foreign ? "the storage behind " : "",
                     registry->name.host, cause.data);
}

static int send_as_user(struct registry *registry, struct registry_request exchange,
                        struct registry_response *reply, struct error *err)
{
    if (registry->challenge.scheme != CHALLENGE_NONE && !registry->authorization &&
        log_in(registry, err) < 0)
        return -1;
    exchange.authorization = registry->authorization;
    return registry_http_send(&registry->session, &exchange, reply, err);
}

int registry_call_once(struct registry *registry, struct registry_request exchange,
                       struct registry_response *reply, struct error *err)
{
    AUTO_FREE char *url =
        xasprintf("%s%s", strstr(exchange.url, "://") ? "" : registry->url, exchange.url);
    exchange.url = url;
    exchange.origin = registry->url;
    if (send_as_user(registry, exchange, reply, err) < 0)
        return -1;

    /* Tokens last a minute or so, and a helper's password may expire during a long build too. */
    if (reply->status == 401 && reply->challenge && !reply->is_foreign) {
        registry->challenge = challenge_parse(&registry->arena, reply->challenge);
        registry->has_identity = false;
        reply_free(reply);
        if (log_in(registry, err) < 0 || send_as_user(registry, exchange, reply, err) < 0)
            return -1;
    }
    return reply->status / 100 == 2 ? 0 : explain(registry, reply, err);
}

bool registry_should_retry(int *failures, const struct registry_response *reply,
                           const struct error *err)
{
    if (err->kind != ERR_TRANSIENT || ++*failures >= MAX_FAILURES)
        return false;
    if (reply->retry_after_ms > MAX_RETRY_AFTER_MS)
        return false;
    int64_t pause_ms = test_override_int("REGISTRY_PAUSE_MS", FIRST_PAUSE_MS) << (*failures - 1);
    clock_sleep_ms(MAX(pause_ms, reply->retry_after_ms));
    return true;
}

int registry_call(struct registry *registry, struct registry_request exchange,
                  struct registry_response *reply, struct error *err)
{
    for (int failures = 0; registry_call_once(registry, exchange, reply, err) < 0;)
        if (!registry_should_retry(&failures, reply, err))
            return -1;
    return 0;
}
