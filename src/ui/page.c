#include "ui/page.h"

#include <openssl/sha.h>
#include <string.h>

#include "base/base64.h"
#include "base/embed.h"
#include "web_dir.h"

EMBED_TEXT(page_script, WEB_DIR "/page.js");
EMBED_TEXT(page_style, WEB_DIR "/page.css");

static void add_hash_source(struct buf *out, const char *directive, const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)text, strlen(text), digest);
    buf_addf(out, "; %s 'sha256-", directive);
    base64_add(out, digest, sizeof(digest));
    buf_addc(out, '\'');
}

void page_add_policy(struct buf *out, bool is_live)
{
    buf_adds(out, "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
                  "require-trusted-types-for 'script'");
    add_hash_source(out, "script-src", page_script);
    add_hash_source(out, "style-src", page_style);
    if (is_live)
        buf_adds(out, "; connect-src 'self'; frame-ancestors 'none'");
}

/* Only a "<" can end the element or start a comment in it, and JSON has those only in strings. */
static void add_data(struct buf *out, const json_t *report)
{
    AUTO_FREE char *text = json_format(report);
    buf_adds(out, "<script type=\"application/json\" id=\"report\">");
    for (char *rest = text; rest;) {
        buf_adds(out, strsep(&rest, "<"));
        buf_adds(out, rest ? "\\u003c" : "");
    }
    buf_adds(out, "</script>\n");
}

void page_add(struct buf *out, const json_t *report)
{
    buf_adds(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n");
    if (report) {
        buf_adds(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"");
        page_add_policy(out, false);
        buf_adds(out, "\">\n");
    }
    buf_addf(out,
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<title>drover</title>\n<style>%s</style>\n"
             "<body>\n<noscript>This page needs JavaScript.</noscript>\n",
             page_style);
    if (report)
        add_data(out, report);
    buf_addf(out, "<script>%s</script>\n", page_script);
}
