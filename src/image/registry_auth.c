#include "image/registry_auth.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "http/message.h"
#include "http/url.h"

static int send_password(struct session *session, const struct registry_auth_request *request,
                         struct registry_response *reply, struct error *err)
{
    AUTO(buf_free) struct buf url = { 0 };
    const struct identity *identity = request->identity;
    AUTO_FREE char *basic =
        identity->user ? http_basic_authorization(identity->user, identity->password) : NULL;
    buf_adds(&url, request->challenge->realm);
    url_add_query(&url, "service", request->challenge->service);
    for (size_t i = 0; i < request->scopes->len; i++)
        url_add_query(&url, "scope", request->scopes->items[i]);
    const struct registry_request exchange = {
        .method = "GET", .url = buf_str(&url), .authorization = basic, .origin = buf_str(&url)
    };
    return registry_http_send(session, &exchange, reply, err);
}

static int send_refresh_token(struct session *session, const struct registry_auth_request *request,
                              struct registry_response *reply, struct error *err)
{
    AUTO(buf_free) struct buf scopes = { 0 };
    for (size_t i = 0; i < request->scopes->len; i++)
        buf_addf(&scopes, "%s%s", i ? " " : "", request->scopes->items[i]);
    AUTO(buf_free) struct buf query = { 0 };
    url_add_query(&query, "grant_type", "refresh_token");
    url_add_query(&query, "refresh_token", request->identity->refresh_token);
    url_add_query(&query, "service", request->challenge->service);
    url_add_query(&query, "scope", buf_str(&scopes));
    url_add_query(&query, "client_id", "drover");
    const struct registry_request exchange = {
        .method = "POST",
        .url = request->challenge->realm,
        .body_type = "application/x-www-form-urlencoded",
        .body = { query.data + strlen("?"), query.len - strlen("?") },
        .body_is_secret = true,
        .origin = request->challenge->realm,
    };
    return registry_http_send(session, &exchange, reply, err);
}

static int get_token(struct session *session, const struct registry_auth_request *request,
                     char **out, struct error *err)
{
    if (text_after(request->registry_url, "https:") &&
        !text_after(request->challenge->realm, "https://"))
        return error_set(err, ERR_SYSTEM,
                         "the registry asks for a login without TLS, which is not safe");
    AUTO(reply_free) struct registry_response reply = { 0 };
    if ((request->identity->refresh_token ? send_refresh_token : send_password)(session, request,
                                                                                &reply, err) < 0)
        return -1;
    if (reply.status != 200)
        return error_set(err,
                         reply.status >= 500 || reply.status == 429 ? ERR_TRANSIENT : ERR_DENIED,
                         "its token service answers HTTP %d", reply.status);
    AUTO_JSON json_t *answer = json_loads(buf_str(&reply.body), 0, NULL);
    const char *token = json_get_text(answer, "token");
    token = token && *token ? token : json_get_text(answer, "access_token");
    if (!token || !*token || !http_is_valid_header_value(token))
        return error_set(err, ERR_DENIED, "its token service gives no token");
    *out = xasprintf("Bearer %s", token);
    return 0;
}

int registry_auth_get(struct session *session, const struct registry_auth_request *request,
                      char **out, struct error *err)
{
    switch (request->challenge->scheme) {
    case CHALLENGE_BEARER:
        return get_token(session, request, out, err);
    case CHALLENGE_BASIC:
        if (!request->identity->user)
            return error_set(err, ERR_DENIED, "it needs a password");
        *out = http_basic_authorization(request->identity->user, request->identity->password);
        return 0;
    case CHALLENGE_NONE:
        break;
    }
    return error_set(err, ERR_DENIED, "it offers neither Basic nor Bearer authentication");
}
