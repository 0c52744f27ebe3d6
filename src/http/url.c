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

bool url_parse(struct arena *arena, const char *text, const char *usual_scheme, struct url *out)
{
    AUTO_FREE char *whole =
        strstr(text, "://") ? xstrdup(text) : xasprintf("%s://%s", usual_scheme, text);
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
        .port = port ? port : "1080", /* of the schemes in use, curl lacks only SOCKS's */
        .path = path,
        .user = get_part(arena, url, CURLUPART_USER),
        .password = get_part(arena, url, CURLUPART_PASSWORD),
    };
    return true;
}

bool url_is_secure(const struct url *address)
{
    return text_equal(address->scheme, "https");
}
