/* For a target that covers several parsers. The first line of an input names one of them, and the
 * rest is what that is given: a few parts, with form feeds between them. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

#define MOST_PARTS 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Declares the stand-in to which the linker sends calls of `name`. meson.build lists them too. */
#define STAND_IN(name) __typeof__(name) __wrap_##name

struct part {
    char *text; /* ends in a NUL with nothing after it, so that a read past its end shows */
    size_t len;
};

/* Those that the input lacks are empty. The last takes whatever is left. */
struct parts {
    struct part at[MOST_PARTS];
    size_t count;
};

struct parser {
    const char *name;
    void (*feed)(const struct parts *parts);
};

static inline int feed_parser(const struct parser *parsers, size_t count, const uint8_t *data,
                              size_t size)
{
    const char *end = (const char *)data + size;
    const char *at = memchr(data, '\n', size);
    if (!at)
        return 0;
    AUTO_FREE char *name = xstrndup((const char *)data, (size_t)(at - (const char *)data));

    struct parts parts = { 0 };
    for (struct part *part = parts.at; part < parts.at + MOST_PARTS; part++) {
        parts.count += at < end;
        const char *start = at < end ? at + 1 : end;
        at = parts.count < MOST_PARTS ? memchr(start, '\f', (size_t)(end - start)) : NULL;
        at = at ? at : end;
        part->len = (size_t)(at - start);
        part->text = memcpy(xcalloc(part->len + 1, 1), start, part->len);
    }
    for (size_t i = 0; i < count; i++)
        if (text_equal(parsers[i].name, name))
            parsers[i].feed(&parts);
    for (size_t i = 0; i < MOST_PARTS; i++)
        free(parts.at[i].text);
    return 0;
}

/* It is UTF-8, and has no control character but those in `allowed`. */
static inline void check_harmless(const char *text, size_t len, const char *allowed)
{
    for (size_t at = 0, size; at < len; at += size) {
        uint32_t c;
        size = text_decode(text + at, len - at, &c);
        assert(size > 0);
        assert(!text_is_control(c) || (c > 0 && c < 0x80 && strchr(allowed, (int)c)));
    }
}
