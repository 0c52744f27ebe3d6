#include "image/image_name.h"

#include <ctype.h>
#include <string.h>

#include "base/sha256.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER DIGITS "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MAX_NAME_BYTES 255
#define MAX_TAG_BYTES 128
#define MAX_TITLE_BYTES 64
#define MAX_PORT_DIGITS 5

static bool is_host(const char *text)
{
    bool is_ipv6 = text[0] == '[';
    const char *end = is_ipv6 ? text + 1 + strspn(text + 1, DIGITS "abcdefABCDEF:.")
                              : text + strspn(text, ALPHANUMERIC ".-");
    if (end == text || (is_ipv6 && *end++ != ']'))
        return false;
    size_t digits = *end == ':' ? strspn(++end, DIGITS) : 0;
    return digits <= MAX_PORT_DIGITS && !end[digits] && (digits > 0 || end[-1] != ':');
}

/* Docker's rule for telling a host from the first folder of a repository on Docker Hub. */
static bool looks_like_host(const char *text, size_t len)
{
    const char *rest = text_after(text, "localhost");
    return strcspn(text, ".:") < len || rest == text + len;
}

static size_t separator_len(const char *text)
{
    if (text_after(text, "__"))
        return 2;
    return strspn(text, "._/") ? 1 : strspn(text, "-");
}

static bool is_repository(const char *text)
{
    for (;;) {
        size_t len = strspn(text, LOWER);
        if (len == 0 || !text[len])
            return len > 0;
        text += len + separator_len(text + len);
    }
}

static bool is_tag(const char *text)
{
    size_t len = strlen(text);
    return len <= MAX_TAG_BYTES && strspn(text, ALPHANUMERIC "_") > 0 &&
           strspn(text, ALPHANUMERIC "_.-") == len;
}

static const char *normalize_host(char *host)
{
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    bool is_alias = text_equal(host, "index." IMAGE_DOCKER_HUB) ||
                    text_equal(host, "registry-1." IMAGE_DOCKER_HUB);
    return is_alias ? IMAGE_DOCKER_HUB : host;
}

/* `text` has no version. */
static int parse_repository(struct arena *arena, const char *text, struct image_name *out,
                            struct error *err)
{
    size_t first = strcspn(text, "/");
    bool has_host = text[first] && looks_like_host(text, first);
    const char *host =
        has_host ? normalize_host(arena_strndup(arena, text, first)) : IMAGE_DOCKER_HUB;
    const char *path = has_host ? text + first + 1 : text;
    if (strlen(text) > MAX_NAME_BYTES)
        return error_set(err, ERR_INVALID, "an image's name can have at most %d characters",
                         MAX_NAME_BYTES);
    if (!is_host(host))
        return error_set(err, ERR_INVALID, "\"%s\" is not a host, or a host and a port", host);
    if (!is_repository(path))
        return error_set(err, ERR_INVALID,
                         "\"%s\" cannot name a repository; use lower-case letters and digits, "
                         "joined by a dot, hyphens, an underscore or a slash",
                         path);
    bool is_official = text_equal(host, IMAGE_DOCKER_HUB) && !strchr(path, '/');
    AUTO_FREE char *repository = xasprintf("%s%s", is_official ? "library/" : "", path);
    *out = (struct image_name){ .host = host, .repository = arena_strdup(arena, repository) };
    return 0;
}

/* Terminates the text at `mark` and returns what follows, or returns NULL if `mark` is NULL. */
static const char *cut(char *mark)
{
    if (!mark)
        return NULL;
    *mark = '\0';
    return mark + 1;
}

int image_name_parse(struct arena *arena, const char *text, struct image_name *out,
                     struct error *err)
{
    char *repository_text = arena_strdup(arena, text);
    const char *digest = cut(strchr(repository_text, '@'));
    char *slash = strrchr(repository_text, '/');
    const char *tag = cut(strchr(slash ? slash : repository_text, ':'));
    if (digest && !digest_parse(digest, &(struct digest){ 0 }))
        return error_set(err, ERR_INVALID,
                         "expected " SHA256_PREFIX " and %d hexadecimal digits after the @",
                         SHA256_DIGITS);
    if (tag && !is_tag(tag))
        return error_set(err, ERR_INVALID,
                         "\"%s\" is not a tag; use up to %d letters, digits, dots, hyphens and "
                         "underscores",
                         tag, MAX_TAG_BYTES);
    if (parse_repository(arena, repository_text, out, err) < 0)
        return -1;
    tag = tag ? tag : "latest";
    out->version = digest ? digest : tag;
    return 0;
}

static void add_slug(struct buf *out, const char *title)
{
    size_t start = out->len;
    for (const char *at = title; *at && out->len - start < MAX_TITLE_BYTES; at++) {
        if (!strchr(ALPHANUMERIC, *at))
            continue;
        if (out->len > start && !strchr(ALPHANUMERIC, at[-1]))
            buf_addc(out, '-');
        buf_addc(out, (char)tolower((unsigned char)*at));
    }
    buf_adds(out, out->len > start ? "" : "drover");
}

int image_name_in_registry(struct arena *arena, const char *registry, const char *title,
                           struct image_name *out, struct error *err)
{
    const char *plain = text_after(registry, "http://");
    const char *secure = text_after(registry, "https://");
    AUTO(buf_free) struct buf repository_text = { 0 };
    buf_adds(&repository_text, plain ? plain : (secure ? secure : registry));
    if (strchr(registry, '@'))
        return error_set(err, ERR_INVALID,
                         "expected no user, password or digest; credentials come from Docker's "
                         "config.json");
    if (!looks_like_host(buf_str(&repository_text), strcspn(buf_str(&repository_text), "/")))
        return error_set(err, ERR_INVALID,
                         "expected a host first, as in ghcr.io/team, docker.io/team or "
                         "http://localhost:5000");
    buf_adds(&repository_text, repository_text.data[repository_text.len - 1] == '/' ? "" : "/");
    add_slug(&repository_text, title);
    if (parse_repository(arena, repository_text.data, out, err) < 0)
        return -1;
    out->plain_http = plain != NULL;
    return 0;
}

char *image_name_url(const struct image_name *name)
{
    return xasprintf("%s://%s%s/v2/%s/", name->plain_http ? "http" : "https",
                     text_equal(name->host, IMAGE_DOCKER_HUB) ? "registry-1." : "", name->host,
                     name->repository);
}
