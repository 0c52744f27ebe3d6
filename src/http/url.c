#include "http/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

#include "base/text.h"

DEFINE_AUTO(CURLU, curl_url_cleanup)

static char *get_part(struct arena *arena, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK)
        return NULL;
    char *copy = arena_strdup(arena, text);
    curl_free(text);
    return copy;
}

bool url_parse(struct arena *arena, const char *text, const char *default_scheme, struct url *out)
{
    AUTO_FREE char *whole =
        strstr(text, "://") ? xstrdup(text) : xasprintf("%s://%s", default_scheme, text);
    AUTO(curl_url_cleanup) CURLU *url = curl_url();
    if (curl_url_set(url, CURLUPART_URL, whole, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
        return false;
    char *host = get_part(arena, url, CURLUPART_HOST);
    char *path = get_part(arena, url, CURLUPART_PATH);
    if (!host || !path)
        return false;

    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    for (size_t len = strlen(path); len > 0 && path[len - 1] == '/'; len--)
        path[len - 1] = '\0';
    const char *port = get_part(arena, url, CURLUPART_PORT);
    *out = (struct url){
        .scheme = get_part(arena, url, CURLUPART_SCHEME),
        .host = host,
        .port = port ? port : "1080", /* SOCKS is the one scheme that curl has no port for */
        .path = path,
        .user = get_part(arena, url, CURLUPART_USER),
        .password = get_part(arena, url, CURLUPART_PASSWORD),
    };
    return true;
}

bool url_is_secure(const struct url *url)
{
    return text_equal(url->scheme, "https");
}

bool url_is_http(const struct url *url)
{
    return url_is_secure(url) || text_equal(url->scheme, "http");
}

bool url_same_origin(const struct url *a, const struct url *b)
{
    return text_equal(a->scheme, b->scheme) && text_equal(a->host, b->host) &&
           text_equal(a->port, b->port);
}

char *url_resolve(const char *base, const char *reference)
{
    AUTO(curl_url_cleanup) CURLU *url = curl_url();
    char *resolved = NULL;
    if (curl_url_set(url, CURLUPART_URL, base, 0) != CURLUE_OK ||
        curl_url_set(url, CURLUPART_URL, reference, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_URL, &resolved, 0) != CURLUE_OK)
        return NULL;
    char *copy = xstrdup(resolved);
    curl_free(resolved);
    return copy;
}

void url_add_escaped(struct buf *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if ((isascii(*at) && isalnum(*at)) || strchr("-._~", *at))
            buf_addc(out, (char)*at);
        else
            buf_addf(out, "%%%02X", *at);
    }
}

char *url_unescape(const char *text)
{
    char *decoded = curl_easy_unescape(NULL, text, 0, NULL);
    char *copy = xstrdup(decoded ? decoded : "");
    curl_free(decoded);
    return copy;
}

void url_add_query(struct buf *out, const char *key, const char *value)
{
    if (!value)
        return;
    buf_addf(out, "%c%s=", strchr(buf_str(out), '?') ? '&' : '?', key);
    url_add_escaped(out, value);
}
