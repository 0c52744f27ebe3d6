#include "platform/kubernetes/api/request.h"

#include "base/clock.h"
#include "base/text.h"

#define MOST_RETRIES 10
#define RETRY_BUDGET_MS (20 * SECOND_MS)
#define USUAL_RETRY_PAUSE_MS SECOND_MS
#define CHECK_THE_WAY "check the server's URL, and any proxy on the way"

static enum error_kind kind_of(int code)
{
    switch (code) {
    case 400:
    case 413:
    case 422:
        return ERR_INVALID;
    case 403:
        return ERR_DENIED;
    case 404:
        return ERR_NOT_FOUND;
    case 409:
        return ERR_CONFLICT;
    case HTTP_GONE:
        return ERR_TRANSIENT;
    default:
        return http_status_is_transient(code) ? ERR_TRANSIENT : ERR_SYSTEM;
    }
}

void api_explain(const struct access *access, int code, const json_t *status, struct error *err)
{
    enum error_kind kind = kind_of(code);
    const char *message = json_get_text(status, "message");
    if (!text_equal(json_get_text(status, "kind"), "Status") || !message || !*message)
        error_record(err, kind, "%s answers with HTTP %d; %s", access->label, code,
                     kind == ERR_TRANSIENT ? "try again later" : CHECK_THE_WAY);
    else if (kind == ERR_TRANSIENT || kind == ERR_SYSTEM)
        error_record(err, kind, "%s answers with HTTP %d: %s", access->label, code, message);
    else
        error_record(err, kind, "%s", message);
}

void api_explain_stranger(const struct access *access, struct error *err)
{
    error_record(err, ERR_SYSTEM, "%s does not answer as Kubernetes does; " CHECK_THE_WAY,
                 access->label);
}

/* NEVER_MS if the reply does not invite another try. */
static int64_t retry_pause_ms(const struct http_reply *reply)
{
    if (reply->has_retry_after && (reply->status == 429 || reply->status >= 500))
        return reply->retry_after_ms;
    return reply->status == 429 ? USUAL_RETRY_PAUSE_MS : NEVER_MS;
}

static int judge(const struct kube *kube, const struct credential *credential,
                 const struct http_reply *reply, struct error *err)
{
    if (reply->upgraded || reply->status / 100 == 2)
        return 0;
    if (reply->status == 401) {
        login_explain_refusal(kube->login, credential, err);
        return -1;
    }
    AUTO_JSON json_t *status = json_loadb(buf_str(&reply->body), reply->body.len, 0, NULL);
    api_explain(&kube->access, reply->status, status, err);
    return -1;
}

int api_send(struct kube *kube, api_transport *transport, const struct http_request *request,
             struct http_reply *reply, struct error *err)
{
    AUTO(credential_free) struct credential credential = { 0 };
    if (login_get(kube->login, request->cancel, &credential, err) < 0)
        return -1;

    bool may_renew = login_can_renew(kube->login);
    int64_t give_up_ms = clock_steady_ms() + RETRY_BUDGET_MS;
    for (int retries = 0;; retries++) {
        http_reply_free(reply);
        if (transport(&kube->http, request, &credential, reply, err) < 0) {
            /* A gateway that checks certificates itself hangs up, where Kubernetes says 401. */
            if (reply->status == 0 && credential_certificate_end_ms(&credential) < clock_wall_ms())
                login_explain_refusal(kube->login, &credential, err);
            return -1;
        }
        int64_t pause_ms = retry_pause_ms(reply);
        if (reply->status == 401 && may_renew) {
            may_renew = false;
            if (login_get(kube->login, request->cancel, &credential, err) < 0)
                return -1;
        } else if (retries < MOST_RETRIES && pause_ms <= give_up_ms - clock_steady_ms()) {
            if (thread_wait(-1, clock_steady_ms() + pause_ms, request->cancel, err) < 0)
                return -1;
        } else {
            return judge(kube, &credential, reply, err);
        }
    }
}

int api_parse(const struct access *access, const char *text, size_t len, json_t **out,
              struct error *err)
{
    AUTO_JSON json_t *object = json_loadb(text, len, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(object)) {
        api_explain_stranger(access, err);
        return -1;
    }
    *out = STEAL(object);
    return 0;
}

void api_trim(json_t *object)
{
    json_object_del(json_object_get(object, "metadata"), "managedFields");
}
