#include "image/registry_auth.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "http/header_values.h"
#include "http/url.h"

static int send_password(struct registry_session *session, const struct registry_auth_request *auth,
                         struct registry_response *response, struct error *err)
{
    AUTO(buf_free) struct buf url = { 0 };
    const struct docker_credential *credential = auth->credential;
    AUTO_FREE char *basic =
        credential->user ? http_basic_authorization(credential->user, credential->password) : NULL;
    buf_adds(&url, auth->challenge->realm);
    url_add_query(&url, "service", auth->challenge->service);
    for (size_t i = 0; i < auth->scopes->len; i++)
        url_add_query(&url, "scope", auth->scopes->items[i]);
    const struct registry_request request = {
        .method = "GET", .url = buf_str(&url), .authorization = basic, .origin = buf_str(&url)
    };
    return registry_http_send(session, &request, response, err);
}

static int send_refresh_token(struct registry_session *session,
                              const struct registry_auth_request *auth,
                              struct registry_response *response, struct error *err)
{
    AUTO(buf_free) struct buf scopes = { 0 };
    for (size_t i = 0; i < auth->scopes->len; i++)
        buf_addf(&scopes, "%s%s", i ? " " : "", auth->scopes->items[i]);
    AUTO(buf_free) struct buf query = { 0 };
    url_add_query(&query, "grant_type", "refresh_token");
    url_add_query(&query, "refresh_token", auth->credential->refresh_token);
    url_add_query(&query, "service", auth->challenge->service);
    url_add_query(&query, "scope", buf_str(&scopes));
    url_add_query(&query, "client_id", "drover");
    const struct registry_request request = {
        .method = "POST",
        .url = auth->challenge->realm,
        .body_type = "application/x-www-form-urlencoded",
        .body = { query.data + strlen("?"), query.len - strlen("?") },
        .body_is_secret = true,
        .origin = auth->challenge->realm,
    };
    return registry_http_send(session, &request, response, err);
}

static int get_token(struct registry_session *session, const struct registry_auth_request *auth,
                     char **out, struct error *err)
{
    if (text_after(auth->registry_url, "https:") && !text_after(auth->challenge->realm, "https://"))
        return error_set(err, ERR_SYSTEM,
                         "the registry asks for a login without TLS, which is not safe");
    AUTO(registry_response_free) struct registry_response response = { 0 };
    if ((auth->credential->refresh_token ? send_refresh_token : send_password)(session, auth,
                                                                               &response, err) < 0)
        return -1;
    if (response.status != 200)
        return error_set(
            err, response.status >= 500 || response.status == 429 ? ERR_TRANSIENT : ERR_DENIED,
            "its token service answers HTTP %d", response.status);
    AUTO_JSON json_t *answer = json_loads(buf_str(&response.body), 0, NULL);
    const char *token = json_get_text(answer, "token");
    token = token && *token ? token : json_get_text(answer, "access_token");
    if (!token || !*token || !http_is_valid_header_value(token))
        return error_set(err, ERR_DENIED, "its token service gives no token");
    *out = xasprintf("Bearer %s", token);
    return 0;
}

int registry_auth_get(struct registry_session *session, const struct registry_auth_request *auth,
                      char **out, struct error *err)
{
    switch (auth->challenge->scheme) {
    case AUTH_SCHEME_BEARER:
        return get_token(session, auth, out, err);
    case AUTH_SCHEME_BASIC:
        if (!auth->credential->user)
            return error_set(err, ERR_DENIED, "it needs a password");
        *out = http_basic_authorization(auth->credential->user, auth->credential->password);
        return 0;
    case AUTH_SCHEME_NONE:
        break;
    }
    return error_set(err, ERR_DENIED, "it offers neither Basic nor Bearer authentication");
}
